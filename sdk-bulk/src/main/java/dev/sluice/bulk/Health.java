package dev.sluice.bulk;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** How a run's calls to one model have been going. */
final class Health {
  /** Longer than any attempt and backoff: such a gap was spent waiting for quota, not failing. */
  private static final Duration GAP = Duration.ofMinutes(15);

  final AtomicLong answers = new AtomicLong();

  /** Held by whoever is sending a control request. */
  final Semaphore control = new Semaphore(1);

  private Instant firstFailure = Instant.MIN;
  private Instant lastFailure = Instant.MIN;

  void answered() {
    answers.incrementAndGet();
    reachable();
  }

  synchronized void reachable() {
    lastFailure = Instant.MIN;
  }

  /** Notes a failure, and returns how long there has been nothing but failures. */
  synchronized Duration failed(Instant now) {
    if (lastFailure.isBefore(now.minus(GAP))) {
      firstFailure = now;
    }
    lastFailure = now;
    return Duration.between(firstFailure, now);
  }
}
