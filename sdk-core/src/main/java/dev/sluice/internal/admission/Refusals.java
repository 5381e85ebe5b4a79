package dev.sluice.internal.admission;

import dev.sluice.internal.ledger.Refusal;
import dev.sluice.quota.Dimension;
import dev.sluice.quota.QuotaExceededException;
import dev.sluice.quota.Rule;
import java.math.BigDecimal;
import java.time.Duration;

/** Words a refusal for the caller: what happened, with numbers, and what to change. */
final class Refusals {
  private Refusals() {}

  static QuotaExceededException toError(
      Waiter waiter, Refusal refusal, boolean behind, String organization) {
    boolean hopeless = refusal.soonestMillis() == Refusal.NEVER;
    Duration retryAfter =
        hopeless
            ? null
            : Duration.ofMillis(
                refusal.waitMillis() == Refusal.NEVER ? 1000 : refusal.waitMillis());
    String message =
        (behind ? "The call is queued behind others that wait for " : "The call was refused by ")
            + refusal.describe(organization)
            + ". Nothing was sent. ";
    Rule rule = refusal.rule();
    if (retryAfter == null) {
      message += "Waiting cannot help. " + cure(refusal);
    } else {
      message += "Try again in " + seconds(retryAfter.toMillis());
      if (waiter.claim.plan().neverQueues()) {
        rule = Rule.LOW_NEVER_QUEUES;
        message += "; LOW calls never queue in this organization.";
      } else if (refusal.dimension() == Dimension.QUEUE) {
        message += ", or raise maxQueue.";
      } else {
        message +=
            ", or let it wait longer than "
                + seconds(waiter.deadline - waiter.since)
                + " (maxWait, timeout).";
      }
    }
    return new QuotaExceededException(
        message,
        refusal.dimension(),
        rule,
        refusal.limit(),
        refusal.used(),
        refusal.requested(),
        retryAfter);
  }

  private static String cure(Refusal refusal) {
    return switch (refusal.measure()) {
      case MONEY -> "Raise the budget, or lower maxCompletionTokens so that a call reserves less.";
      case TOKENS -> "Lower maxCompletionTokens, shorten the prompt or raise the limit.";
      default -> "Ask for less in one call, or raise the limit.";
    };
  }

  static String seconds(long millis) {
    return BigDecimal.valueOf(millis, 3).stripTrailingZeros().toPlainString() + " s";
  }
}
