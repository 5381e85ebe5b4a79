package dev.sluice.internal.ledger;

import dev.sluice.quota.Measure;
import org.jspecify.annotations.Nullable;

/**
 * Spreads calls evenly at a rate, where a provider's window is finer than it says or is unknown.
 */
final class Spacing {
  /** Timers fire late; this much of the lost time can be made up. */
  private static final double SLACK_MILLIS = 15;

  /** A found rate doubles after this long with no 429, and then grows ever faster. */
  private static final double PROBE_MILLIS = 120_000;

  final Measure measure;
  private final double perMilli;
  private final boolean probes;
  private final long since;
  private double nextAt;

  private Spacing(Measure measure, double perMilli, boolean probes, long since) {
    this.measure = measure;
    this.perMilli = perMilli;
    this.probes = probes;
    this.since = since;
    nextAt = (double) since;
  }

  /** Spacing just under a limit that the provider stated. */
  static Spacing stated(Bucket bucket, long since) {
    return new Spacing(bucket.measure, 0.98 * bucket.limit / bucket.window.millis(), false, since);
  }

  /** Spacing just under the rate that got through between two 429s. It probes upward. */
  static Spacing found(Measure measure, double perMilli, long since) {
    return new Spacing(measure, 0.96 * perMilli, true, since);
  }

  long millisToWait(long now) {
    return (long) Math.max(0, Math.ceil(nextAt - now));
  }

  void send(Demand demand, long now) {
    double age = probes ? Math.max(0, now - since) / PROBE_MILLIS : 0;
    double rate = perMilli * Math.pow(2, age * age);
    nextAt = Math.max(nextAt, now - SLACK_MILLIS) + demand.charged[measure.ordinal()] / rate;
  }

  long expiresAt() {
    return since + (probes ? 600_000 : 86_400_000);
  }

  static void write(@Nullable Spacing spacing, Bytes.Writer out) {
    out.numbers(spacing == null ? 0 : 1);
    if (spacing != null) {
      out.name(spacing.measure)
          .reals(spacing.perMilli)
          .numbers(spacing.probes ? 1 : 0, spacing.since)
          .reals(spacing.nextAt);
    }
  }

  static @Nullable Spacing read(Bytes.Reader in) {
    if (in.number() == 0) {
      return null;
    }
    Spacing spacing =
        new Spacing(Measure.valueOf(in.text()), in.real(), in.number() == 1, in.number());
    spacing.nextAt = in.real();
    return spacing;
  }
}
