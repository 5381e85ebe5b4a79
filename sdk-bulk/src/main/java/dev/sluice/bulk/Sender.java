package dev.sluice.bulk;

import dev.sluice.SluiceException;
import dev.sluice.chat.ChatRequest;
import dev.sluice.errors.CallException;
import dev.sluice.errors.ErrorKind;
import dev.sluice.json.JsonObject;
import dev.sluice.quota.Dimension;
import dev.sluice.quota.QuotaExceededException;
import dev.sluice.quota.QuotaStoreException;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps at a call for as long as it takes: through throttling, daily limits and outages.
 *
 * <p>A row that keeps failing looks just like an outage, until something else succeeds. So only a
 * failure with a success since the last one is a strike against the row. Where no other call can
 * settle the matter, a tiny control request does.
 */
final class Sender implements Calls.Source {
  private static final Duration LONGEST_OUTAGE = Duration.ofMinutes(30);
  private static final Duration SILENCE_BEFORE_CONTROL = Duration.ofMinutes(2);
  private static final int FAILURES_BEFORE_CONTROL = 7;

  /** Even while half of all calls fail, only one sound row in 65,000 collects this many. */
  private static final int STRIKES = 16;

  /**
   * A control request, a timeout or an unreadable reply costs money, so it counts for several
   * strikes.
   */
  private static final int COSTLY = 6;

  private final Purchases purchases;
  private final Journal journal;
  private final Brake brake;
  private final InstantSource clock;
  private final ScheduledExecutorService timer;
  private final Map<String, Health> health = new ConcurrentHashMap<>();

  /** What the latest call to back off is waiting for; null once a reply has come since. */
  volatile @Nullable String waitingFor;

  Sender(
      Purchases purchases,
      Journal journal,
      Brake brake,
      InstantSource clock,
      ScheduledExecutorService timer) {
    this.purchases = purchases;
    this.journal = journal;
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
    Struggle struggle = new Struggle(health.computeIfAbsent(call.model(), name -> new Health()));
    while (true) {
      try {
        if (struggle.awaitTurn(call)) {
          JsonObject entry = purchases.attempt(key, call);
          struggle.model.answered();
          waitingFor = null;
          return entry;
        }
      } catch (QuotaExceededException e) {
        sleep(waitForQuota(e));
      } catch (SluiceException e) {
        sleep(struggle.failed(e));
      }
    }
  }

  /** One call's failures so far. */
  private final class Struggle {
    final Health model;
    private long answersSeen;
    private Duration silence = Duration.ZERO;
    private boolean controlled;
    private int failures;

    /** Failures in a row with no other row's success between them. */
    private int lonely;

    private int strikes;

    Struggle(Health model) {
      this.model = model;
      answersSeen = model.answers.get();
    }

    /** Returns whether to try the call now. In doubt, that takes a sign that the provider is up. */
    boolean awaitTurn(Call call) {
      controlled = false;
      boolean doubtful =
          lonely >= FAILURES_BEFORE_CONTROL
              || (failures > 0 && silence.compareTo(SILENCE_BEFORE_CONTROL) >= 0);
      if (doubtful && model.answers.get() == answersSeen) {
        if (!model.control.tryAcquire()) {
          sleep(backoff(5));
          return false;
        }
        control(call, model);
        controlled = true;
      }
      return true;
    }

    /** Returns how long to back off, or fails the row. */
    Duration failed(SluiceException e) {
      ErrorKind kind = e instanceof CallException call ? call.kind() : null;
      Duration asked =
          e instanceof CallException call ? call.retryAfter().orElse(Duration.ZERO) : Duration.ZERO;
      if (kind == ErrorKind.THROTTLED) {
        waitingFor = "the provider's rate limit";
        model.reachable();
        return asked.plus(backoff(1));
      }
      silence = outage(model, e);
      if (kind == ErrorKind.CIRCUIT_OPEN) {
        // No jitter: the breaker admits only a few probes, and judges best when they go together.
        return asked.plusMillis(1);
      }
      waitingFor = "recovery from: " + e.getMessage();
      if (e instanceof QuotaStoreException) {
        return backoff(1);
      }
      long answers = model.answers.get();
      if (answers > answersSeen) {
        strikes += controlled || kind == null || kind == ErrorKind.TIMEOUT ? COSTLY : 1;
      }
      if (strikes >= STRIKES) {
        throw new RowFailure(e, false);
      }
      lonely = answers > answersSeen && !controlled ? 1 : lonely + 1;
      answersSeen = answers;
      return asked.plus(backoff(Math.max(lonely, Math.min(++failures, 5))));
    }
  }

  private void control(Call call, Health model) {
    JsonObject body =
        call.chat()
            ? ChatRequest.builder(call.model()).user("Hi").maxCompletionTokens(16).build().json()
            : JsonObject.of("model", call.model(), "input", "Hi");
    try {
      purchases.attempt(null, new Call("control", body, body, call.chat(), -1));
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

  /** Up to 0.25, 0.5, 1 ... 16 seconds, with full jitter. It starts low since it holds a slot. */
  private static Duration backoff(int failures) {
    return Duration.ofMillis(
        1 + ThreadLocalRandom.current().nextLong(250L << Math.min(6, failures - 1)));
  }

  private void sleep(Duration duration) {
    CountDownLatch over = new CountDownLatch(1);
    Future<?> alarm =
        timer.schedule(
            over::countDown,
            Math.min(duration.toMillis(), Purchases.LONGEST_WAIT.toMillis()),
            TimeUnit.MILLISECONDS);
    try {
      brake.await(over::await);
    } finally {
      alarm.cancel(false);
    }
  }
}
