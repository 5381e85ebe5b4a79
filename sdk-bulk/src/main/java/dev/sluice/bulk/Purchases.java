package dev.sluice.bulk;

import dev.sluice.CallOptions;
import dev.sluice.ReplyInfo;
import dev.sluice.Sluice;
import dev.sluice.SluiceException;
import dev.sluice.chat.ChatCompletion;
import dev.sluice.chat.ChatRequest;
import dev.sluice.embeddings.EmbeddingRequest;
import dev.sluice.embeddings.EmbeddingResult;
import dev.sluice.errors.ApiException;
import dev.sluice.errors.CallCancelledException;
import dev.sluice.errors.CallException;
import dev.sluice.errors.CallTimeoutException;
import dev.sluice.errors.ConnectionException;
import dev.sluice.errors.ErrorKind;
import dev.sluice.json.JsonObject;
import dev.sluice.quota.QuotaStoreException;
import dev.sluice.retry.RetryPolicy;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Single attempts at the provider: each covered by the budget before it leaves, and journaled
 * after.
 */
final class Purchases {
  /** Core refuses a longer wait at once, and says when to come back. */
  static final Duration LONGEST_WAIT = Duration.ofHours(1);

  final AtomicLong replies = new AtomicLong();
  final AtomicLong tokens = new AtomicLong();
  private final Sluice client;
  private final CallOptions options;
  private final Journal journal;
  private final Spending spending;
  private final Brake brake;

  Purchases(Sluice client, CallOptions options, Journal journal, Spending spending, Brake brake) {
    this.client = client;
    this.options =
        options.toBuilder()
            .retry(RetryPolicy.builder().maxAttempts(1).build())
            .bypassCache(true)
            .fallback(false)
            .maxWait(LONGEST_WAIT)
            .build();
    this.journal = journal;
    this.spending = spending;
    this.brake = brake;
  }

  /** Makes one attempt. It throws a {@link SluiceException} only if another is worth making. */
  JsonObject attempt(byte @Nullable [] key, Call call) {
    brake.check();
    long maxOutput = call.maxOutput(client.catalog());
    if (spending.isLimited() && maxOutput < 0) {
      throw new RowFailure(
          "no_output_cap",
          "A budget needs max_completion_tokens for "
              + call.model()
              + ", whose largest output is unknown.");
    }
    // No tokenizer makes more tokens than bytes; only pictures given by URL count for more.
    long prompt = Math.max(call.body().byteSize(), spending.isLimited() ? call.promptTokens() : 0);
    long bound = call.cost(client.catalog(), prompt, maxOutput);
    brake.await(() -> spending.reserve(bound));
    AtomicBoolean left = new AtomicBoolean();
    AtomicLong unconfirmed = new AtomicLong();
    long known = 0;
    try {
      CallOptions guarded =
          options.toBuilder()
              .beforeSend(
                  () -> {
                    brake.leave();
                    brake.check();
                    journal.addUnconfirmed(bound);
                    unconfirmed.addAndGet(bound);
                    left.set(true);
                  })
              .build();
      Answer answer = send(call, guarded);
      Optional<BigDecimal> cost = answer.info.cost();
      known = cost.map(dollars -> dollars.movePointRight(9).longValue()).orElse(0L);
      long confirmed = cost.isPresent() ? bound : 0;
      JsonObject entry =
          JsonObject.of(
              "body",
              answer.body,
              "request_id",
              answer.info.requestId().orElse(""),
              "cap",
              maxOutput);
      journal.record(key, entry, known, -confirmed);
      unconfirmed.addAndGet(-confirmed);
      replies.incrementAndGet();
      tokens.addAndGet(answer.body.findLong("usage", "total_tokens").orElse(0));
      return entry;
    } catch (SluiceException e) {
      if (unconfirmed.get() > 0 && !mayBeBilled(e)) {
        journal.addUnconfirmed(-bound);
        unconfirmed.addAndGet(-bound);
      }
      // A timeout that ran out in the queue says nothing against the row or the provider.
      boolean queued = e instanceof CallTimeoutException && !left.get();
      throw verdict(queued ? new CallException(ErrorKind.THROTTLED, "No quota yet", null, e) : e);
    } finally {
      spending.settle(bound, known, unconfirmed.get());
    }
  }

  private record Answer(JsonObject body, ReplyInfo info) {}

  private Answer send(Call call, CallOptions guarded) {
    brake.enter();
    try {
      if (call.chat()) {
        ChatCompletion reply = client.chat().create(ChatRequest.from(call.body()), guarded);
        return new Answer(reply.json(), reply.info());
      }
      EmbeddingResult reply =
          client.embeddings().create(EmbeddingRequest.from(call.body()), guarded);
      return new Answer(reply.json(), reply.info());
    } finally {
      brake.leave();
    }
  }

  private static boolean mayBeBilled(SluiceException e) {
    return e instanceof ApiException api
        ? api.status() == 200
        : !(e instanceof ConnectionException lost) || lost.mayHaveBeenSent();
  }

  private RuntimeException verdict(SluiceException e) {
    brake.check();
    boolean unusableStore =
        e instanceof QuotaStoreException && !(e.getCause() instanceof IOException);
    if (e instanceof CallCancelledException || unusableStore) {
      return brake.pull(new Stop(e.getMessage() + " Run again to go on."));
    }
    if (!(e instanceof CallException failed) || failed.retryable()) {
      return e;
    }
    return switch (failed.kind()) {
      case AUTHENTICATION -> brake.pull(new Stop(e.getMessage() + " Mend the key and run again."));
      case BILLING -> brake.pull(new Stop(e.getMessage() + " Add credit and run again."));
      case THROTTLED -> e;
      default -> new RowFailure(e, failed.kind() == ErrorKind.TOO_LARGE);
    };
  }
}
