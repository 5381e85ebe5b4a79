package dev.sluice.chat;

import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;

/** The form that an answer must take. */
public final class ResponseFormat extends JsonView {
  /** Free text, the default. */
  public static final ResponseFormat TEXT = new ResponseFormat(JsonObject.of("type", "text"));

  /** Any JSON object. OpenAI also wants the word "JSON" in a message. */
  public static final ResponseFormat JSON_OBJECT =
      new ResponseFormat(JsonObject.of("type", "json_object"));

  private ResponseFormat(JsonObject json) {
    super(json);
  }

  /** JSON that follows a schema; exactly, if {@code strict}. */
  public static ResponseFormat jsonSchema(String name, JsonObject schema, boolean strict) {
    JsonObject format = JsonObject.of("name", name, "schema", schema, "strict", strict);
    return new ResponseFormat(JsonObject.of("type", "json_schema", "json_schema", format));
  }
}
