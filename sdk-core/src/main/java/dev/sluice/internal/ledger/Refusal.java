package dev.sluice.internal.ledger;

import dev.sluice.quota.Dimension;
import dev.sluice.quota.Measure;
import dev.sluice.quota.Rule;
import dev.sluice.quota.Window;
import org.jspecify.annotations.Nullable;

/**
 * Why a claim does not fit now.
 *
 * @param window null for a rule that has none
 * @param waitMillis the time until it fits if no call in flight gives anything back
 * @param soonestMillis the time until it fits if they all do
 */
public record Refusal(
    Rule rule,
    Dimension dimension,
    Scope scope,
    Measure measure,
    @Nullable Window window,
    long limit,
    long used,
    long requested,
    long waitMillis,
    long soonestMillis) {
  public static final long NEVER = Long.MAX_VALUE;

  /** A refusal that ends when some call in flight does. */
  public static Refusal crowded(Rule rule, Dimension dimension, long limit, long used) {
    return new Refusal(
        rule, dimension, Scope.ORGANIZATION, Measure.REQUESTS, null, limit, used, 1, NEVER, 0);
  }

  /** A refusal that only asks for time. */
  public static Refusal delay(
      Rule rule, Dimension dimension, Scope scope, long waitMillis, long soonestMillis) {
    return new Refusal(
        rule, dimension, scope, Measure.REQUESTS, null, 0, 0, 1, waitMillis, soonestMillis);
  }

  /** The one that holds a call back for longer. */
  static @Nullable Refusal worse(@Nullable Refusal a, @Nullable Refusal b) {
    if (a == null || b == null) {
      return a == null ? b : a;
    }
    int order = Long.compare(a.soonestMillis, b.soonestMillis);
    return order > 0 || (order == 0 && a.waitMillis >= b.waitMillis) ? a : b;
  }

  /** Whether calls behind this one in its scope must wait too, so that it does not starve. */
  public boolean holdsScope() {
    return rule != Rule.HEADROOM;
  }

  /** The limit and its numbers, in words. */
  public String describe(String organization) {
    StringBuilder text = new StringBuilder(rule.description());
    if (!scope.model().isEmpty()) {
      text.append(" for ").append(scope.model());
    }
    if (!scope.party().isEmpty()) {
      text.append(" for ").append(scope.party());
    }
    if (!scope.project().isEmpty()) {
      text.append(" in project \"").append(scope.project()).append('"');
    }
    text.append(" in organization \"").append(organization).append('"');
    if (window != null) {
      text.append(": ")
          .append(dimension)
          .append(" allows ")
          .append(measure.describe(limit))
          .append(' ')
          .append(window)
          .append(", with ")
          .append(measure.describe(used))
          .append(" used or reserved, and the call needs ")
          .append(measure.describe(requested));
    } else if (limit > 0) {
      text.append(": ")
          .append(dimension)
          .append(" allows ")
          .append(limit)
          .append(" calls, with ")
          .append(used)
          .append(" taken");
    }
    // Names come from users, and this goes into logs.
    return text.toString().replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ");
  }
}
