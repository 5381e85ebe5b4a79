package dev.sluice.chat;

import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.Objects;

/** The model's request to run a tool. */
public final class ToolCall extends JsonView {
  private ToolCall(JsonObject json) {
    super(json);
  }

  /** Views JSON as a tool call. */
  public static ToolCall from(JsonObject json) {
    return new ToolCall(json);
  }

  /** The id that the result must quote; "" from a server that gives none. */
  public String id() {
    return json().findString("id").orElse("");
  }

  /** The tool's name. */
  public String name() {
    return call().findString("name").orElse("");
  }

  /** The arguments as the model wrote them, which may be empty or, if cut off, invalid JSON. */
  public String arguments() {
    return Objects.toString(call().get(isCustom() ? "input" : "arguments"), "");
  }

  boolean isCustom() {
    return json().get("function") == null && json().get("custom") != null;
  }

  private JsonObject call() {
    return json().findObject(isCustom() ? "custom" : "function").orElse(JsonObject.EMPTY);
  }
}
