package dev.sluice.internal.dialect;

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
    Unit unit, boolean project, long limit, long remaining, long windowMillis, long resetsInMillis) {
  static final long MINUTE = 60_000;
  static final long DAY = 86_400_000;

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
