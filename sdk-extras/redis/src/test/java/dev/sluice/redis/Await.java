package dev.sluice.redis;

import java.util.concurrent.Callable;

final class Await {
  private Await() {}

  /** Waits for something that another process brings about. The test's timeout bounds it. */
  static void until(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(5);
    }
  }
}
