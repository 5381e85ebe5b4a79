package dev.sluice.internal.ledger;

import dev.sluice.quota.Measure;
import org.jspecify.annotations.Nullable;

/**
 * Spreads calls evenly at a rate, where a provider's window is finer than it says or is unknown.
 */
final class Spacing {
  /** Timers fire late; this much of the lost time can be made up. */
  private static final double SLACK_MILLIS = 15;

  final Measure measure;
  private final double perMilli;

  /** The rate doubles in this time, and then grows ever faster; 0 if it stays as it is. */
  private final long probeMillis;

  private final long since;
  private double nextAt;

  private Spacing(Measure measure, double perMilli, long probeMillis, long since) {
    this.measure = measure;
    this.perMilli = perMilli;
    this.probeMillis = probeMillis;
    this.since = since;
    nextAt = (double) since;
  }

  /** Spacing just under a limit that the provider stated. */
  static Spacing stated(Bucket bucket, long since) {
    return new Spacing(bucket.measure, 0.98 * bucket.limit / bucket.window.millis(), 0, since);
  }

  /**
   * Spacing just under the rate that got through between two 429s. It probes upward, the sooner the
   * shorter that sample was.
   */
  static Spacing found(Measure measure, double passed, long millis, long since) {
    return new Spacing(
        measure, 0.96 * passed / millis, Math.max(10_000, Math.min(120_000, 10 * millis)), since);
  }

  boolean isSlowerThan(Spacing other) {
    return measure == other.measure && perMilli < 0.98 * other.perMilli;
  }

  long millisToWait(long now) {
    return (long) Math.max(0, Math.ceil(nextAt - now));
  }

  void send(Demand demand, long now) {
    double age = probeMillis > 0 ? (double) Math.max(0, now - since) / probeMillis : 0;
    double rate = perMilli * Math.pow(2, age * age);
    nextAt = Math.max(nextAt, now - SLACK_MILLIS) + demand.charged[measure.ordinal()] / rate;
  }

  long expiresAt() {
    return since + (probeMillis > 0 ? 5 * probeMillis : 86_400_000);
  }

  static void write(@Nullable Spacing spacing, Bytes.Writer out) {
    out.numbers(spacing == null ? 0 : 1);
    if (spacing != null) {
      out.name(spacing.measure)
          .reals(spacing.perMilli)
          .numbers(spacing.probeMillis, spacing.since)
          .reals(spacing.nextAt);
    }
  }

  static @Nullable Spacing read(Bytes.Reader in) {
    if (in.number() == 0) {
      return null;
    }
    Spacing spacing = new Spacing(Measure.valueOf(in.text()), in.real(), in.number(), in.number());
    spacing.nextAt = in.real();
    return spacing;
  }
}
