package dev.sluice.bulk;

import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Stops a run: wakes every thread that is only waiting, and lets calls on the wire finish. */
final class Brake {
  private final Set<Thread> waiting = new HashSet<>();
  private volatile @Nullable Stop stop;

  /** Stops the run. The first reason is the one that counts. */
  synchronized Stop pull(Stop reason) {
    if (stop == null) {
      stop = reason;
      waiting.forEach(Thread::interrupt);
    }
    return stop;
  }

  @Nullable Stop reason() {
    return stop;
  }

  void check() {
    Stop reason = stop;
    if (reason != null) {
      throw reason;
    }
  }

  /** From here until {@link #leave}, a stop interrupts this thread. */
  synchronized void enter() {
    check();
    waiting.add(Thread.currentThread());
  }

  synchronized void leave() {
    if (waiting.remove(Thread.currentThread())) {
      Thread.interrupted();
    }
  }

  interface Wait {
    void run() throws InterruptedException;
  }

  /** Waits, unless the run stops first. A {@link Stop} from the wait itself stops the run. */
  void await(Wait wait) {
    enter();
    try {
      wait.run();
    } catch (Stop reason) {
      throw pull(reason);
    } catch (InterruptedException e) {
      throw pull(Stop.interrupted());
    } finally {
      leave();
    }
  }
}
