package dev.sluice.bulk;

import dev.sluice.quota.Measure;
import java.math.BigDecimal;

/**
 * An output's money, in billionths of a dollar.
 *
 * <p>The most that a call can cost is in the journal before the call leaves, and comes out again
 * with its reply. So a crash can waste some of a budget but never overspend it.
 */
final class Spending {
  static final long UNLIMITED = Long.MAX_VALUE;

  private final long budget;
  private long cost;
  private long unconfirmed;
  private long reserved;

  Spending(long budget, Journal journal) {
    this.budget = budget;
    cost = journal.cost();
    unconfirmed = journal.unconfirmed();
  }

  boolean isLimited() {
    return budget != UNLIMITED;
  }

  /** Sets money aside, waiting while calls under way may yet leave enough. */
  synchronized void reserve(long amount) throws InterruptedException {
    while (cost + unconfirmed + reserved + amount > budget) {
      if (reserved == 0) {
        throw new Stop(
            "The budget of "
                + Measure.MONEY.describe(budget)
                + " has "
                + Measure.MONEY.describe(Math.max(0, budget - cost - unconfirmed))
                + " left, and the next call could cost "
                + Measure.MONEY.describe(amount)
                + ". Raise --budget and run again.");
      }
      wait();
    }
    reserved += amount;
  }

  synchronized void settle(long reservation, long known, long unknown) {
    reserved -= reservation;
    cost += known;
    unconfirmed += unknown;
    notifyAll();
  }

  synchronized BigDecimal cost() {
    return dollars(cost);
  }

  synchronized BigDecimal unconfirmed() {
    return dollars(unconfirmed);
  }

  static BigDecimal dollars(long nanos) {
    return BigDecimal.valueOf(nanos, 9);
  }
}
