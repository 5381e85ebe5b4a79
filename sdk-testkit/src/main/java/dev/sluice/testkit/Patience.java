package dev.sluice.testkit;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Polls in real time, and turns a wait that would hang into a failure that says what it was for.
 */
final class Patience {
  private static final int SECONDS = 30;

  private final String awaited;
  private long since = System.nanoTime();

  Patience(String awaited) {
    this.awaited = awaited;
  }

  static void await(String awaited, BooleanSupplier condition) {
    Patience patience = new Patience(awaited);
    while (!condition.getAsBoolean()) {
      patience.pause();
    }
  }

  void renew() {
    since = System.nanoTime();
  }

  void pause() {
    if (Thread.currentThread().isInterrupted()) {
      throw new AssertionError("Interrupted while waiting for " + awaited);
    }
    if (System.nanoTime() - since > TimeUnit.SECONDS.toNanos(SECONDS)) {
      throw new AssertionError("Waited " + SECONDS + " s for " + awaited);
    }
    LockSupport.parkNanos(300_000);
  }
}
