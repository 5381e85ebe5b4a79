package dev.sluice.embeddings;

import dev.sluice.json.JsonBuilder;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.List;

/** An immutable request for embeddings. One that is too large for a call is sent as several. */
public final class EmbeddingRequest extends JsonView {
  private EmbeddingRequest(JsonObject json) {
    super(json);
  }

  /** Starts a request to a model. */
  public static Builder builder(String model) {
    return new Builder(JsonObject.EMPTY).model(model);
  }

  /** Views JSON as a request, unchanged and unchecked. */
  public static EmbeddingRequest from(JsonObject json) {
    return new EmbeddingRequest(json);
  }

  /** Parses a request body, keeping every field. */
  public static EmbeddingRequest fromJson(String json) {
    return from(JsonObject.parse(json));
  }

  /** A builder that starts from this request. */
  public Builder toBuilder() {
    return new Builder(json());
  }

  /** The model; "" if the JSON names none. */
  public String model() {
    return json().findString("model").orElse("");
  }

  /** Builds a request. What is not set is not sent, so the provider's default applies. */
  public static final class Builder extends JsonBuilder<Builder> {
    private Builder(JsonObject json) {
      super(json);
    }

    /** Sets the texts to embed. */
    public Builder input(String... texts) {
      return input(List.of(texts));
    }

    /** Sets the texts to embed. */
    public Builder input(List<String> texts) {
      return put("input", List.copyOf(texts));
    }

    /** Sets the texts to embed, each as token ids. */
    public Builder inputTokens(List<List<Integer>> texts) {
      return put("input", texts);
    }

    /** Shortens each vector to this length. */
    public Builder dimensions(int dimensions) {
      return put("dimensions", dimensions);
    }

    /** Sets "float" or "base64". The vectors are the same; base64 is smaller and faster. */
    public Builder encodingFormat(String encodingFormat) {
      return put("encoding_format", encodingFormat);
    }

    /** Names the end user, for abuse detection. */
    public Builder user(String user) {
      return put("user", user);
    }

    /**
     * Builds the request.
     *
     * @throws IllegalStateException if it has no input
     */
    public EmbeddingRequest build() {
      if (!(json().get("input") instanceof String) && json().list("input").isEmpty()) {
        throw new IllegalStateException(
            "An embedding request needs a text. Set one with input(..).");
      }
      return new EmbeddingRequest(json());
    }
  }
}
