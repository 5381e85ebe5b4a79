package dev.sluice.json;

import org.jspecify.annotations.Nullable;

/**
 * The base of request builders. A builder is not thread-safe; what it builds is.
 *
 * @param <B> the builder's own type
 */
public abstract class JsonBuilder<B extends JsonBuilder<B>> {
  private JsonObject json;

  /** Starts from the fields of {@code json}. */
  protected JsonBuilder(JsonObject json) {
    this.json = json;
  }

  /** Sets the model; on Azure, the deployment. */
  public B model(String model) {
    if (model.isBlank()) {
      throw new IllegalArgumentException("The model is blank. Name one, such as gpt-4o-mini.");
    }
    return put("model", model);
  }

  /**
   * Sets any field, such as one that only your provider knows. It is sent as given.
   *
   * @param value a string, number, boolean, {@code List}, {@code Map}, {@link JsonObject} or null
   */
  public B put(String key, @Nullable Object value) {
    json = json.with(key, value);
    return self();
  }

  /** Removes a field. */
  public B remove(String key) {
    json = json.without(key);
    return self();
  }

  /** The fields so far. */
  protected final JsonObject json() {
    return json;
  }

  @SuppressWarnings("unchecked") // B is the subclass itself.
  private B self() {
    return (B) this;
  }
}
