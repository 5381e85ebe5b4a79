package dev.sluice.internal.http;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Looks in on open transfers ten times a second. A socket read notices neither an interrupt nor a
 * deadline, and one sweep costs less than a timer for each call.
 */
final class Watchdog {
  private static final Set<Transfer> OPEN = ConcurrentHashMap.newKeySet();
  private static final AtomicBoolean SCHEDULED = new AtomicBoolean();

  private Watchdog() {}

  static void watch(Transfer transfer) {
    OPEN.add(transfer);
    schedule();
  }

  static void forget(Transfer transfer) {
    OPEN.remove(transfer);
  }

  private static void schedule() {
    if (!SCHEDULED.get() && SCHEDULED.compareAndSet(false, true)) {
      var unused = Threads.TIMER.schedule(Watchdog::sweep, 100, TimeUnit.MILLISECONDS);
    }
  }

  private static void sweep() {
    SCHEDULED.set(false);
    if (!OPEN.isEmpty()) {
      schedule();
    }
    long now = System.nanoTime();
    for (Transfer transfer : OPEN) {
      transfer.check(now);
    }
  }
}
