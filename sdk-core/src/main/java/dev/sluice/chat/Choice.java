package dev.sluice.chat;

import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;

/** One of a reply's answers, or a chunk's part of one. */
public final class Choice extends JsonView {
  private final String key;

  /** {@code key} is where the message is: "message" in a reply, "delta" in a chunk. */
  Choice(JsonObject json, String key) {
    super(json);
    this.key = key;
  }

  /** Which answer this is, from 0. */
  public int index() {
    return (int) json().findLong("index").orElse(0);
  }

  /** The message; in a chunk, what the chunk adds to it. */
  public ChatMessage message() {
    // Some servers send both: a full delta in a chunk, and an empty one in a whole reply.
    return ChatMessage.from(
        json().findObject(key).or(() -> json().findObject("message")).orElse(JsonObject.EMPTY));
  }

  /**
   * Why the answer ended: "stop", "length", "tool_calls", "content_filter" or a provider's word.
   */
  public Optional<String> finishReason() {
    return json().findString("finish_reason").filter(reason -> !reason.isEmpty());
  }

  /** The text's tokens with their log probabilities, if those were asked for. */
  public List<Logprob> logprobs() {
    return logprobs("content");
  }

  /** As {@link #logprobs()}, for a refusal. */
  public List<Logprob> refusalLogprobs() {
    return logprobs("refusal");
  }

  private List<Logprob> logprobs(String of) {
    return json().findObject("logprobs").orElse(JsonObject.EMPTY).objects(of, Logprob::new);
  }

  /** A token and how likely it was. */
  public static final class Logprob extends JsonView {
    private Logprob(JsonObject json) {
      super(json);
    }

    /** The token as text. */
    public String token() {
      return json().findString("token").orElse("");
    }

    /** The natural logarithm of its probability. */
    public double logprob() {
      return json().findDouble("logprob").orElse(Double.NEGATIVE_INFINITY);
    }

    /** Its UTF-8 bytes, which may be part of a character. */
    public byte[] bytes() {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      for (Object value : json().list("bytes")) {
        if (value instanceof Number number) {
          bytes.write(number.intValue());
        }
      }
      return bytes.toByteArray();
    }

    /** The likeliest tokens at this place. */
    public List<Logprob> alternatives() {
      return json().objects("top_logprobs", Logprob::new);
    }
  }
}
