package dev.sluice.internal.call;

import dev.sluice.chat.ChatCompletion;
import dev.sluice.errors.CallException;
import dev.sluice.errors.ErrorKind;
import dev.sluice.events.SluiceEvent;
import dev.sluice.quota.QuotaExceededException;
import dev.sluice.retry.RetryPolicy;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.slf4j.LoggerFactory;

/** Repeats attempts that failed for a passing reason. Each one passes the quota again. */
record RetryStage(Stage next) implements Stage {
  @Override
  public CompletableFuture<Exchange> run(Call call) {
    CompletableFuture<Exchange> result = new CompletableFuture<>();
    CallException broken = call.brokenStream;
    call.brokenStream = null;
    loop(call, broken != null ? CompletableFuture.failedFuture(broken) : attempt(call), result);
    return result;
  }

  /**
   * A loop while outcomes are at hand, so that a blocking call's stack does not grow with its
   * retries.
   */
  private void loop(
      Call call, CompletableFuture<Exchange> first, CompletableFuture<Exchange> result) {
    CompletableFuture<Exchange> outcome = first;
    try {
      while (outcome.isDone()) {
        Throwable failure =
            outcome.isCompletedExceptionally()
                ? outcome.handle((none, thrown) -> Stage.unwrap(thrown)).join()
                : null;
        if (failure == null) {
          result.complete(outcome.join());
          return;
        }
        long delay = failure instanceof CallException error ? delayAfter(call, error) : -1;
        if (delay < 0) {
          result.completeExceptionally(finalError(call, failure));
          return;
        }
        call.lastFailure = call.attempt.sent ? failure : call.lastFailure;
        outcome = call.sleep(delay).thenCompose(awake -> attempt(call));
      }
      CompletableFuture<Exchange> pending = outcome;
      var unused = pending.whenComplete((exchange, failure) -> loop(call, pending, result));
    } catch (RuntimeException | Error unexpected) {
      result.completeExceptionally(unexpected);
    }
  }

  /** A refusal says that nothing was sent, which is not true of a call whose retry was refused. */
  private static Throwable finalError(Call call, Throwable failure) {
    Throwable earlier = call.lastFailure;
    if (earlier == null || !(failure instanceof QuotaExceededException)) {
      return failure;
    }
    earlier.addSuppressed(failure);
    return earlier;
  }

  private CompletableFuture<Exchange> attempt(Call call) {
    call.attempts++;
    call.attempt = new Call.Attempt();
    CompletableFuture<Exchange> sent = next.run(call);
    Predicate<ChatCompletion> busy =
        call.route == Route.CHAT && !call.streamed ? call.retry().retryIf().orElse(null) : null;
    return busy == null
        ? sent
        : sent.thenApply(
            exchange -> {
              if (busy.test(ChatCompletion.from(exchange.body(), Receipt.of(call, exchange)))) {
                throw new CallException(
                    ErrorKind.BUSY,
                    "The retry policy's predicate rejected the reply from "
                        + exchange.baseUrl
                        + ".",
                    null,
                    null);
              }
              return exchange;
            });
  }

  private static long delayAfter(Call call, CallException error) {
    if (call.abortReason() != null
        || (error.kind() == ErrorKind.CIRCUIT_OPEN && call.hasFallback())) {
      return -1;
    }
    RetryPolicy policy = call.retry().forKind(error.kind());
    if (call.attempt.awaitsProbes
        && policy.maxAttempts() > 1
        && call.now() - call.startedAt < call.maxWaitMillis()) {
      // A slow probe says nothing against the provider, so this wait uses up no attempt.
      call.attempts--;
      return 1000;
    }
    long delay = call.backoffs.computeIfAbsent(policy, Backoff::new).after(error);
    long allowed =
        policy
            .maxElapsed()
            .or(call.retry()::maxElapsed)
            .map(most -> call.startedAt + most.toMillis() - call.now())
            .orElse(Long.MAX_VALUE);
    if (delay < 0
        || delay > allowed
        || delay >= call.remainingMillis()
        || error.retryAfter().orElse(Duration.ZERO).toMillis() > call.maxWaitMillis()) {
      return -1;
    }
    LoggerFactory.getLogger(RetryStage.class)
        .warn(
            "Attempt {} failed; trying again in {} ms. {}",
            call.attempts,
            delay,
            error.getMessage());
    call.emit(
        info -> new SluiceEvent.Retrying(info, call.attempts, Duration.ofMillis(delay), error));
    return delay;
  }
}
