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
import dev.sluice.errors.CircuitOpenException;
import dev.sluice.errors.ConnectionException;
import dev.sluice.errors.ErrorKind;
import dev.sluice.json.JsonObject;
import dev.sluice.quota.Dimension;
import dev.sluice.quota.QuotaExceededException;
import dev.sluice.quota.QuotaStoreException;
import dev.sluice.retry.RetryPolicy;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Buys replies for a run: one attempt at a time, each paid for in advance, for as long as it takes.
 *
 * <p>A row that keeps failing looks just like an outage, until something else succeeds. So only a
 * failure with a success since the last one is a strike against the row. Where no other call can
 * settle the matter, a tiny control request does.
 */
final class Sender implements Calls.Source {
  private static final Duration LONGEST_OUTAGE = Duration.ofMinutes(30);
  private static final Duration LONGEST_WAIT = Duration.ofHours(1);
  private static final Duration SILENCE_BEFORE_CONTROL = Duration.ofMinutes(2);
  private static final int FAILURES_BEFORE_CONTROL = 5;
  private static final int STRIKES = 10;
  private static final int STRIKES_AFTER_CONTROL = 5;

  private final Sluice client;
  private final CallOptions options;
  private final Journal journal;
  private final Spending spending;
  private final Brake brake;
  private final InstantSource clock;
  private final ScheduledExecutorService timer;
  private final Map<String, Health> health = new ConcurrentHashMap<>();
  final AtomicLong replies = new AtomicLong();
  final AtomicLong tokens = new AtomicLong();

  /** What the latest call to back off is waiting for; null once a reply has come since. */
  volatile @Nullable String waitingFor;

  Sender(
      Sluice client,
      CallOptions options,
      Journal journal,
      Spending spending,
      Brake brake,
      InstantSource clock,
      ScheduledExecutorService timer) {
    this.client = client;
    this.options =
        options.toBuilder()
            .retry(RetryPolicy.builder().maxAttempts(1).build())
            .bypassCache(true)
            .maxWait(LONGEST_WAIT)
            .build();
    this.journal = journal;
    this.spending = spending;
    this.brake = brake;
    this.clock = clock;
    this.timer = timer;
  }

  @Override
  public void record(byte[] key, JsonObject entry) {
    journal.record(key, entry, 0, 0);
  }

  @Override
  public JsonObject buy(byte[] key, Call call) {
    Health model = health.computeIfAbsent(call.model(), name -> new Health());
    long answersSeen = model.answers.get();
    Duration silence = Duration.ZERO;
    int failures = 0;
    int strikes = 0;
    while (true) {
      boolean doubtful =
          failures >= FAILURES_BEFORE_CONTROL
              || (failures > 0 && silence.compareTo(SILENCE_BEFORE_CONTROL) >= 0);
      boolean controlled = false;
      try {
        if (doubtful && model.answers.get() == answersSeen) {
          if (!model.control.tryAcquire()) {
            sleep(backoff(failures));
            continue;
          }
          control(call, model);
          controlled = true;
        }
        JsonObject entry = attempt(key, call);
        model.answered();
        waitingFor = null;
        return entry;
      } catch (SluiceException e) {
        Duration wait =
            e instanceof CallException failed
                ? failed.retryAfter().orElse(Duration.ZERO)
                : Duration.ZERO;
        if (e instanceof QuotaExceededException quota) {
          wait = waitForQuota(quota);
        } else if (isThrottle(e)) {
          waitingFor = "the provider's rate limit";
          model.reachable();
          wait = wait.plus(backoff(1));
        } else {
          silence = outage(model, e);
          if (e instanceof CircuitOpenException || e instanceof QuotaStoreException) {
            wait = wait.plus(backoff(1));
          } else {
            waitingFor = "the provider to recover: " + e.getMessage();
            long answers = model.answers.get();
            strikes += controlled ? STRIKES_AFTER_CONTROL : answers > answersSeen ? 1 : 0;
            answersSeen = answers;
            if (strikes >= STRIKES) {
              throw new RowFailure(e, false);
            }
            wait = wait.plus(backoff(++failures));
          }
        }
        sleep(wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT);
      }
    }
  }

  private static boolean isThrottle(SluiceException e) {
    return e instanceof CallException failed && failed.kind() == ErrorKind.THROTTLED;
  }

  private void control(Call call, Health model) {
    JsonObject body =
        call.chat()
            ? ChatRequest.builder(call.model()).user("Hi").maxCompletionTokens(16).build().json()
            : JsonObject.of("model", call.model(), "input", "Hi");
    try {
      attempt(null, new Call("control", body, body, call.chat(), -1));
    } catch (RowFailure e) {
      // A refusal of the request is an answer too.
    } finally {
      model.control.release();
    }
    model.answered();
  }

  private Duration waitForQuota(QuotaExceededException e) {
    if (e.dimension() == Dimension.BUDGET) {
      throw brake.pull(new Stop(e.getMessage() + " Run again when that budget has room."));
    }
    Duration wait =
        e.retryAfter()
            .orElseThrow(
                () ->
                    new RowFailure(
                        e,
                        Set.of(Dimension.TPM, Dimension.TPD, Dimension.TOKENS)
                            .contains(e.dimension())));
    waitingFor =
        e.rule().description()
            + " on "
            + e.dimension()
            + ", until "
            + clock.instant().plus(wait).truncatedTo(ChronoUnit.SECONDS);
    return wait.plus(backoff(1));
  }

  /** Returns how long every call to the model has been failing, and stops the run if too long. */
  private Duration outage(Health model, SluiceException e) {
    Duration silence = model.failed(clock.instant());
    if (silence.compareTo(LONGEST_OUTAGE) > 0) {
      throw brake.pull(
          new Stop(
              "No call has succeeded for 30 minutes. "
                  + e.getMessage()
                  + " Run again when it is back."));
    }
    return silence;
  }

  /** Makes one attempt. It throws a {@link SluiceException} only if another is worth making. */
  private JsonObject attempt(byte @Nullable [] key, Call call) {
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
    await(() -> spending.reserve(bound));
    AtomicLong sent = new AtomicLong();
    long known = 0;
    try {
      CallOptions guarded =
          options.toBuilder()
              .beforeSend(
                  () -> {
                    brake.leave();
                    brake.check();
                    journal.addUnconfirmed(bound);
                    sent.addAndGet(bound);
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
      sent.addAndGet(-confirmed);
      replies.incrementAndGet();
      tokens.addAndGet(answer.body.findLong("usage", "total_tokens").orElse(0));
      return entry;
    } catch (SluiceException e) {
      if (sent.get() > 0 && !mayBeBilled(e)) {
        journal.addUnconfirmed(-bound);
        sent.addAndGet(-bound);
      }
      throw verdict(e);
    } finally {
      spending.settle(bound, known, sent.get());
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
    if (e instanceof CallCancelledException) {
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

  /** Up to 1, 2, 4 ... 16 seconds, with full jitter. */
  private static Duration backoff(int failures) {
    return Duration.ofMillis(
        1 + ThreadLocalRandom.current().nextLong(1000L << Math.min(4, failures - 1)));
  }

  private void sleep(Duration duration) {
    CountDownLatch over = new CountDownLatch(1);
    Future<?> alarm = timer.schedule(over::countDown, duration.toMillis(), TimeUnit.MILLISECONDS);
    try {
      await(over::await);
    } finally {
      alarm.cancel(false);
    }
  }

  private interface Wait {
    void run() throws InterruptedException;
  }

  private void await(Wait wait) {
    brake.enter();
    try {
      wait.run();
    } catch (Stop stop) {
      throw brake.pull(stop);
    } catch (InterruptedException e) {
      throw brake.pull(Stop.interrupted());
    } finally {
      brake.leave();
    }
  }
}
