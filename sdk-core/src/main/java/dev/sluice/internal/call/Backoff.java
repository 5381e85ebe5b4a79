package dev.sluice.internal.call;

import dev.sluice.errors.CallException;
import dev.sluice.retry.RetryPolicy;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Counts one call's failures under one policy, and says how long to wait after each. Resilience4j
 * decides but does not wait: its own waiting can be neither cancelled nor run on virtual time.
 */
final class Backoff {
  private final Retry.AsyncContext<Object> context;

  Backoff(RetryPolicy policy) {
    RetryConfig config =
        RetryConfig.custom()
            .maxAttempts(policy.maxAttempts())
            .retryOnException(
                failure -> failure instanceof CallException error && error.retryable())
            .intervalBiFunction(
                (attempt, outcome) -> delay(policy, attempt, (CallException) outcome.getLeft()))
            .build();
    context = Retry.of("sluice", config).asyncContext();
  }

  private static long delay(RetryPolicy policy, int attempt, CallException error) {
    long full = policy.backoff(attempt).toMillis();
    long backoff = policy.jitter() ? ThreadLocalRandom.current().nextLong(full + 1) : full;
    return Math.max(backoff, error.retryAfter().map(Duration::toMillis).orElse(0L));
  }

  /** The wait before the next attempt; negative if there is to be none. */
  long after(CallException error) {
    return context.onError(error);
  }
}
