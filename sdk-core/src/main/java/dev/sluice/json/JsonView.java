package dev.sluice.json;

import org.jspecify.annotations.Nullable;

/** A typed view of JSON. Fields that have no accessor are kept, and are in {@link #json}. */
public abstract class JsonView {
  private final JsonObject json;

  /** Creates a view of {@code json}. */
  protected JsonView(JsonObject json) {
    this.json = json;
  }

  /** Every field, known or not. */
  public final JsonObject json() {
    return json;
  }

  /** Every field, as compact JSON text. */
  public final String toJson() {
    return json.toString();
  }

  @Override
  public final boolean equals(@Nullable Object other) {
    return other instanceof JsonView that
        && getClass() == that.getClass()
        && json.equals(that.json);
  }

  @Override
  public final int hashCode() {
    return json.hashCode();
  }

  /** The JSON text, which for a request or reply includes the prompt or answer. */
  @Override
  public String toString() {
    return toJson();
  }
}
