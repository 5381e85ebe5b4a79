package dev.sluice.chat;

import dev.sluice.CallOptions;
import dev.sluice.SluiceException;
import dev.sluice.internal.json.Binding;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Java functions that a model may call, and a cap on how long it may go on calling them. */
public final class Toolbox {
  /**
   * The code behind a tool.
   *
   * @param <A> the record that holds its arguments
   */
  @FunctionalInterface
  public interface Action<A> {
    /** Returns the result: a string goes to the model as it is, anything else as JSON. */
    @Nullable Object run(A arguments) throws Exception;
  }

  private record Entry(Tool tool, Action<String> action) {}

  private final Map<String, Entry> entries;
  private final int maxRounds;

  private Toolbox(Builder builder) {
    entries = new LinkedHashMap<>(builder.entries);
    maxRounds = builder.maxRounds;
  }

  /** Starts an empty toolbox. */
  public static Builder builder() {
    return new Builder();
  }

  /** The tools' definitions, for a loop of your own. */
  public List<Tool> tools() {
    return entries.values().stream().map(Entry::tool).toList();
  }

  /**
   * Runs one call on this thread, and returns the message that answers it. An unknown tool, bad
   * arguments or an exception become an error text for the model, with the exception's message.
   *
   * @throws SluiceException if the thread is interrupted
   */
  public ChatMessage call(ToolCall call) {
    return ChatMessage.toolResult(call.id(), result(call));
  }

  private String result(ToolCall call) {
    Entry entry = entries.get(call.name());
    if (entry == null) {
      return "Error: there is no such tool. The tools are " + entries.keySet() + ".";
    }
    Object result;
    try {
      result = entry.action.run(call.arguments().isBlank() ? "{}" : call.arguments());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SluiceException("Interrupted while running the tool " + call.name() + ".", e);
    } catch (Exception e) {
      return "Error: " + Objects.requireNonNullElse(e.getMessage(), e.getClass().getSimpleName());
    }
    try {
      return result instanceof String || result instanceof JsonObject
          ? result.toString()
          : result instanceof JsonView view ? view.toJson() : Binding.write(result);
    } catch (IOException e) {
      // Told of an error, the model would run the tool again.
      throw new SluiceException(
          "The tool "
              + call.name()
              + " ran, but its result has no JSON form. Return a record or a String.",
          e);
    }
  }

  /** The tool loop; {@code round} makes one call to the model, streamed or not. */
  ToolRun run(
      ChatRequest request,
      CallOptions options,
      BiFunction<ChatRequest, CallOptions, ChatCompletion> round) {
    ChatRequest.Builder conversation = request.toBuilder();
    tools().forEach(conversation::tool);
    List<ChatCompletion> replies = new ArrayList<>();
    try {
      while (true) {
        ChatCompletion reply = round.apply(conversation.build(), options.forPart(replies.size()));
        replies.add(reply);
        conversation.assistant(reply);
        List<ToolCall> calls = reply.message().json().objects("tool_calls", ToolCall::from);
        if (calls.isEmpty()) {
          return new ToolRun(conversation.build(), replies);
        }
        if (replies.size() == maxRounds) {
          break;
        }
        calls.forEach(call -> conversation.message(call(call)));
        stopForcing(request.json(), conversation);
      }
    } catch (RuntimeException e) {
      // Tools may have had effects, so the transcript goes with the error, which keeps its type.
      if (!replies.isEmpty()) {
        e.addSuppressed(
            new ToolLoopException(
                "The tool loop failed after round " + replies.size() + ".",
                new ToolRun(conversation.build(), replies)));
      }
      throw e;
    }
    throw new ToolLoopException(
        "The model still asked for tools after "
            + maxRounds
            + " rounds. Its last calls were not run. See run() for the transcript, or raise maxRounds.",
        new ToolRun(conversation.build(), replies));
  }

  /** A model that must call a tool in every round can never answer. */
  private static void stopForcing(JsonObject request, ChatRequest.Builder conversation) {
    Optional<JsonObject> allowed = request.findObject("tool_choice", "allowed_tools");
    if (allowed.isPresent()) {
      conversation.put(
          "tool_choice",
          JsonObject.of(
              "type", "allowed_tools", "allowed_tools", allowed.get().with("mode", "auto")));
    } else if (!"none".equals(request.get("tool_choice"))) {
      conversation.remove("tool_choice");
    }
  }

  /** Builds a toolbox, which is as thread-safe as its functions. */
  public static final class Builder {
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private int maxRounds = 10;

    private Builder() {}

    /**
     * Adds a tool whose arguments are the fields of a record.
     *
     * @throws IllegalArgumentException if the name is taken or invalid, or the record has no strict
     *     schema
     */
    public <A> Builder tool(String name, String description, Class<A> arguments, Action<A> action) {
      if (!name.matches("[A-Za-z0-9_-]{1,64}") || entries.containsKey(name)) {
        throw new IllegalArgumentException(
            "The tool name \"" + name + "\" must be unique, and 1 to 64 letters, digits, _ or -.");
      }
      entries.put(
          name,
          new Entry(
              Tool.function(name, description, arguments),
              json -> action.run(parse(json, arguments))));
      return this;
    }

    private static <A> A parse(String json, Class<A> type) {
      try {
        return Binding.read(json, type);
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException("invalid arguments: " + e.getMessage(), e);
      }
    }

    /** Caps the calls to the model in one loop. The default is 10. */
    public Builder maxRounds(int maxRounds) {
      if (maxRounds < 1) {
        throw new IllegalArgumentException("maxRounds must be at least 1, not " + maxRounds + ".");
      }
      this.maxRounds = maxRounds;
      return this;
    }

    /** Builds the toolbox. */
    public Toolbox build() {
      return new Toolbox(this);
    }
  }
}
