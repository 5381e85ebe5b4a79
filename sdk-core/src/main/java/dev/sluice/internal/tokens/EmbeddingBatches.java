package dev.sluice.internal.tokens;

import dev.sluice.chat.Usage;
import dev.sluice.embeddings.EmbeddingRequest;
import dev.sluice.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splits an embedding request to OpenAI's limits on one call, and joins the replies. */
public final class EmbeddingBatches {
  private static final int MAX_INPUTS = 2048;
  private static final int MAX_TOKENS = 300_000;

  private EmbeddingBatches() {}

  /** Requests that hold the inputs in order; the request itself if it fits one call. */
  public static List<EmbeddingRequest> split(EmbeddingRequest request) {
    List<@Nullable Object> inputs = request.json().list("input");
    if (inputs.size() < 2 || inputs.get(0) instanceof Number) {
      return List.of(request);
    }
    List<EmbeddingRequest> batches = new ArrayList<>();
    for (int start = 0, end; start < inputs.size(); start = end) {
      int most = Math.min(inputs.size(), start + MAX_INPUTS);
      end = batchEnd(inputs, start, most, null);
      end = end == most ? end : batchEnd(inputs, start, most, Vocabulary.CL100K);
      batches.add(EmbeddingRequest.from(request.json().with("input", inputs.subList(start, end))));
    }
    return batches.size() == 1 ? List.of(request) : batches;
  }

  /** Without a vocabulary this goes by bytes, which spares most requests the tokenizer. */
  private static int batchEnd(
      List<@Nullable Object> inputs, int start, int most, @Nullable Vocabulary vocabulary) {
    long tokens = 0;
    for (int i = start; i < most; i++) {
      if (inputs.get(i) instanceof String text) {
        Passage passage = Passage.of(List.of(text));
        // The server may go by its limiter's estimate, which is higher for long words.
        tokens += Math.max(passage.tokens(vocabulary), (passage.bytes() + 3) / 4);
      } else {
        tokens += tokenIds(inputs.get(i));
      }
      if (tokens > MAX_TOKENS && i > start) {
        return i;
      }
    }
    return most;
  }

  static long tokenIds(@Nullable Object input) {
    long ids = input instanceof Number ? 1 : 0;
    if (input instanceof List<?> items) {
      for (Object item : items) {
        ids += tokenIds(item);
      }
    }
    return ids;
  }

  /** One reply from those to the requests of {@link #split}, given in the same order. */
  public static JsonObject merge(List<JsonObject> replies) {
    if (replies.size() == 1) {
      return replies.get(0);
    }
    List<JsonObject> data = new ArrayList<>();
    long prompt = 0;
    long total = 0;
    for (JsonObject reply : replies) {
      int offset = data.size();
      for (JsonObject item : reply.objects("data")) {
        data.add(item.with("index", offset + item.findLong("index").orElse(data.size() - offset)));
      }
      prompt += Usage.of(reply).map(Usage::promptTokens).orElse(0L);
      total += Usage.of(reply).map(Usage::totalTokens).orElse(0L);
    }
    return replies
        .get(0)
        .with("data", data)
        .with("usage", JsonObject.of("prompt_tokens", prompt, "total_tokens", total));
  }
}
