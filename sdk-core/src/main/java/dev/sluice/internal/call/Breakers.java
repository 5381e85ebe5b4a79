package dev.sluice.internal.call;

import dev.sluice.errors.CircuitOpenException;
import dev.sluice.internal.dialect.SafeText;
import dev.sluice.retry.BreakerPolicy;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An endpoint's circuit breakers, one for each model. */
final class Breakers {
  private static final int MOST_MODELS = 1_000;

  /** Several, so that one unlucky probe does not double the wait for a provider that is back. */
  private static final int PROBES = 3;

  /** How long to wait on probes that may have hung, before sending another. */
  private static final long PROBE_PATIENCE_MILLIS = 5_000;

  /** One model's breaker. Methods that record an outcome return whether it opened or closed. */
  final class Breaker {
    private final CircuitBreaker circuit;
    private int failuresInARow;
    private int failedProbes;
    private volatile long probeAt;
    private long lastProbeAt;

    private Breaker(String model) {
      circuit =
          CircuitBreaker.of(
              model,
              CircuitBreakerConfig.custom()
                  .slidingWindow(
                      10,
                      policy.minimumCalls(),
                      CircuitBreakerConfig.SlidingWindowType.TIME_BASED,
                      CircuitBreakerConfig.SlidingWindowSynchronizationStrategy.SYNCHRONIZED)
                  .failureRateThreshold((float) (100 * policy.failureRate()))
                  .permittedNumberOfCallsInHalfOpenState(PROBES)
                  .waitIntervalFunctionInOpenState(this::openFor)
                  .clock(clock.withZone(ZoneOffset.UTC))
                  .build());
    }

    private long openFor(int opening) {
      long millis = Math.min(30_000, 500L << Math.min(opening, 6));
      probeAt = clock.millis() + millis;
      failedProbes = 0;
      return millis - 1; // It stays open up to and including the last millisecond.
    }

    /**
     * Lets an attempt through, and says whether it is a probe.
     *
     * @throws CircuitOpenException if it may not go
     */
    synchronized boolean acquire() {
      if (!circuit.tryAcquirePermission()
          && !(isProbing() && clock.millis() - lastProbeAt >= PROBE_PATIENCE_MILLIS)) {
        long wait = probeAt > clock.millis() ? probeAt - clock.millis() : 1000;
        throw new CircuitOpenException(
            "Recent calls to "
                + SafeText.of(circuit.getName(), "", 100)
                + " at "
                + baseUrl
                + " failed, so this one was not sent. The next try is in "
                + wait
                + " ms.",
            Duration.ofMillis(wait));
      }
      if (isProbing()) {

        lastProbeAt = clock.millis();
      }
      return isProbing();
    }

    synchronized boolean succeeded(boolean probe) {
      failuresInARow = 0;

      if (probe && !isClosed()) {
        circuit.transitionToClosedState();
        return true;
      }
      if (isClosed()) {
        circuit.onSuccess(0, TimeUnit.MILLISECONDS);
        return !isClosed();
      }
      return false;
    }

    synchronized boolean failed(boolean probe, Throwable failure) {

      if (!isClosed()) {
        if (probe && isProbing() && ++failedProbes == PROBES) {
          circuit.transitionToOpenState();
        }
        return false;
      }
      circuit.onError(0, TimeUnit.MILLISECONDS, failure);
      if (++failuresInARow == policy.failuresInARow() && isClosed()) {
        circuit.transitionToOpenState();
      }
      return !isClosed();
    }

    /** Ends an attempt that says nothing about the provider's health. */
    synchronized void ignored(boolean probe) {
      if (probe) {

        circuit.releasePermission();
      }
    }

    boolean isProbing() {
      return circuit.getState() == CircuitBreaker.State.HALF_OPEN;
    }

    boolean isClosed() {
      return circuit.getState() == CircuitBreaker.State.CLOSED;
    }
  }

  private final BreakerPolicy policy;
  private final InstantSource clock;
  private final String baseUrl;
  private final ConcurrentMap<String, Breaker> byModel = new ConcurrentHashMap<>();

  Breakers(BreakerPolicy policy, InstantSource clock, String baseUrl) {
    this.policy = policy;
    this.clock = clock;
    this.baseUrl = baseUrl;
  }

  /** Null if breakers are off. */
  @Nullable Breaker of(String model) {
    Breaker breaker = byModel.get(model);
    if (breaker != null || policy.failureRate() == 0) {
      return breaker;
    }
    if (byModel.size() >= MOST_MODELS) {
      byModel.values().removeIf(Breaker::isClosed);
    }
    return byModel.computeIfAbsent(model, Breaker::new);
  }
}
