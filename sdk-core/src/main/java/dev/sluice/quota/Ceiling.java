package dev.sluice.quota;

/**
 * At most {@code limit} of {@code measure} in {@code window}: one of a set of {@link Limits}, or a
 * {@link Budget}.
 */
public record Ceiling(Measure measure, Window window, long limit) {
  @Override
  public String toString() {
    return measure.describe(limit) + " " + window;
  }
}
