package dev.sluice.internal.dialect;

import org.jspecify.annotations.Nullable;

/**
 * What a provider said about one of its limits.
 *
 * @param project whether the limit is the project's and not the organization's
 * @param limit the amount per window, above 0 and below 10^15; -1 if not given
 * @param remaining what was left, at most {@code limit}; -1 if not given
 * @param windowMillis 0 if this reading cannot tell, as with a full bucket under an ambiguous name
 * @param resetsInMillis above 0 only for a fixed window, which does not refill until then
 */
public record Reading(
    Unit unit,
    boolean project,
    long limit,
    long remaining,
    long windowMillis,
    long resetsInMillis) {
  static final long MINUTE = 60_000;
  static final long DAY = 86_400_000;

  /** Providers write "no limit" as a number near 2^63 or 2^64. */
  private static final double UNLIMITED = 1e15;

  /** A limit is believed for a whole window, so an absurd one would shut calls out for as long. */
  private static final long LONGEST_WINDOW = 31 * DAY;

  /** Makes a reading from raw figures, NaN where absent; null if they describe no usable limit. */
  static @Nullable Reading of(
      Unit unit, boolean project, double limit, double remaining, double window, double resetsIn) {
    boolean hasLimit = limit >= 1;
    if (limit >= UNLIMITED || (!hasLimit && !(Double.isNaN(limit) && remaining >= 0))) {
      return null;
    }
    double left = hasLimit ? Math.min(Math.max(remaining, 0), limit) : remaining;
    if (left >= UNLIMITED || window > LONGEST_WINDOW) {
      return null;
    }
    return new Reading(
        unit,
        project,
        hasLimit ? (long) limit : -1,
        Double.isNaN(left) ? -1 : (long) left,
        Values.waitMillis(window),
        Values.waitMillis(resetsIn));
  }

  /** What a limit counts. */
  public enum Unit {
    REQUESTS,
    TOKENS,
    /** Images generated. */
    IMAGES,
    /** Images in a prompt. */
    INPUT_IMAGES
  }
}
