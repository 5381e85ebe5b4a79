package dev.sluice.bulk;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs work on threads, bounded in number and in the text that they hold. */
final class Slots implements AutoCloseable {
  private static final long MAX_WEIGHT = Runtime.getRuntime().maxMemory() / 48;

  private final ExecutorService threads = Executors.newCachedThreadPool(Slots::daemon);
  private final int size;
  private final Brake brake;
  private boolean interrupted;
  private int running;
  private long held;

  Slots(int size, Brake brake) {
    this.brake = brake;
    this.size = size;
  }

  static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "sluice-bulk");
    thread.setDaemon(true);
    return thread;
  }

  /** Waits for room. Work that is too heavy to share the memory runs alone. */
  synchronized void run(long weight, Runnable work) {
    while (!tryRun(weight, work)) {
      pause();
    }
  }

  synchronized boolean tryRun(long weight, Runnable work) {
    if (running == size || (running > 0 && held + weight > MAX_WEIGHT)) {
      return false;
    }
    threads.execute(
        () -> {
          try {
            work.run();
          } finally {
            release(weight);
          }
        });
    running++;
    held += weight;
    return true;
  }

  private synchronized void release(long weight) {
    running--;
    held -= weight;
    notifyAll();
  }

  /** Waits for all work to end. */
  @Override
  public synchronized void close() {
    while (running > 0) {
      pause();
    }
    threads.shutdown();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** An interrupt stops the run, whose calls in flight must still be waited for. */
  @SuppressWarnings("WaitNotInLoop") // Its callers loop.
  private void pause() {
    try {
      wait();
    } catch (InterruptedException e) {
      interrupted = true;
      brake.pull(Stop.interrupted());
    }
  }
}
