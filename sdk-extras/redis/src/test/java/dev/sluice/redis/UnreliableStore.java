package dev.sluice.redis;

import dev.sluice.quota.QuotaStore;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;

/** A real store behind a link that a test can break, and with a clock that it can move. */
final class UnreliableStore implements QuotaStore {
  volatile boolean down;
  volatile UnaryOperator<Instant> clock = now -> now;
  volatile Optional<Duration> lastKeepFor;

  /** Makes the next update apply, and then be reported as failed. */
  final AtomicBoolean loseAnswer = new AtomicBoolean();

  /** Until this is done, an update neither returns nor fails. */
  volatile CompletableFuture<?> hangUntil = CompletableFuture.completedFuture(null);

  private final QuotaStore real;

  UnreliableStore(QuotaStore real) {
    this.real = real;
  }

  @Override
  public void update(String key, Update update) throws IOException {
    hangUntil.join();
    boolean lose = loseAnswer.getAndSet(false);
    if (down) {
      throw new IOException("the link is down");
    }
    real.update(
        key,
        (state, now) -> {
          State next = update.apply(state, clock.apply(now));
          lastKeepFor = next == null ? lastKeepFor : next.keepFor();
          return next;
        });
    if (lose) {
      throw new IOException("the answer was lost");
    }
  }

  @Override
  public Set<String> keys() throws IOException {
    return real.keys();
  }

  @Override
  public String name() {
    return real.name();
  }
}
