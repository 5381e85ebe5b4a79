package dev.sluice.chat;

import dev.sluice.json.JsonObject;
import java.util.List;
import java.util.function.ToLongFunction;

/** The course of a tool loop. Each round is one call to the model. */
public final class ToolRun {
  private final ChatRequest transcript;
  private final List<ChatCompletion> replies;

  ToolRun(ChatRequest transcript, List<ChatCompletion> replies) {
    this.transcript = transcript;
    this.replies = List.copyOf(replies);
  }

  /** The last reply's text. */
  public String text() {
    return reply().text();
  }

  /** The last reply. */
  public ChatCompletion reply() {
    return replies.get(replies.size() - 1);
  }

  /** The reply of each round. */
  public List<ChatCompletion> replies() {
    return replies;
  }

  /** The request with every reply and tool result added, from which a conversation can go on. */
  public ChatRequest transcript() {
    return transcript;
  }

  /** The prompt, completion and total tokens of all rounds that reported them. */
  public Usage usage() {
    return Usage.from(
        JsonObject.of(
            "prompt_tokens",
            sum(Usage::promptTokens),
            "completion_tokens",
            sum(Usage::completionTokens),
            "total_tokens",
            sum(Usage::totalTokens)));
  }

  private long sum(ToLongFunction<Usage> count) {
    return replies.stream().flatMap(reply -> reply.usage().stream()).mapToLong(count).sum();
  }
}
