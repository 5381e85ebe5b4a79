package dev.sluice.bulk;

import dev.sluice.Provider;
import dev.sluice.chat.ChatRequest;
import dev.sluice.json.JsonObject;
import dev.sluice.models.ModelCatalog;
import dev.sluice.models.ModelSpec;
import dev.sluice.tokens.TokenEstimate;
import dev.sluice.tokens.Tokens;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One request that a row needs.
 *
 * @param label tells it from the row's other calls, since equal calls are still separate samples
 * @param content what decides the answer; a recorded reply is reused while this is unchanged
 * @param expectedOutput a guess at the reply's tokens for dry runs, or -1
 */
record Call(String label, JsonObject body, JsonObject content, boolean chat, long expectedOutput) {
  String model() {
    return body.findString("model").orElse("");
  }

  long promptTokens() {
    if (chat) {
      return TokenEstimate.of(ChatRequest.from(body), Provider.GENERIC).promptTokens();
    }
    return tokens(body.get("input"));
  }

  private long tokens(@Nullable Object input) {
    return input instanceof List<?> list
        ? list.stream().mapToLong(this::tokens).sum()
        : input instanceof String text ? Tokens.count(model(), text) : 1;
  }

  /** The most tokens that all its choices can have; -1 if neither it nor the catalogue says. */
  long maxOutput(ModelCatalog catalog) {
    if (!chat) {
      return 0;
    }
    long cap =
        Math.max(
            body.findLong("max_completion_tokens").orElse(0),
            body.findLong("max_tokens").orElse(0));
    cap =
        cap > 0 ? cap : catalog.find(model()).map(spec -> spec.maxOutput().orElse(-1)).orElse(-1L);
    // Sizes that no provider accepts must not overflow the arithmetic.
    return cap < 0
        ? -1
        : Math.min(cap, 10_000_000) * Math.max(1, Math.min(128, body.findLong("n").orElse(1)));
  }

  /** Billionths of a dollar for that many tokens; 0 if the model has no price. */
  long cost(ModelCatalog catalog, long promptTokens, long outputTokens) {
    return catalog
        .find(model())
        .filter(ModelSpec::hasPrice)
        .map(spec -> spec.costNanos(promptTokens, 0, Math.max(0, outputTokens)))
        .orElse(0L);
  }
}
