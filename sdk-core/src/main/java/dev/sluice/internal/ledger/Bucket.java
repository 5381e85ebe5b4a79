package dev.sluice.internal.ledger;

import dev.sluice.internal.dialect.Reading;
import dev.sluice.quota.Measure;
import dev.sluice.quota.Rule;
import dev.sluice.quota.Window;

/** Our picture of one of the provider's limits: how much it would let through now. */
final class Bucket {
  /** The part of a limit that is kept in hand against small errors. */
  private static final double MARGIN = 0.015;

  private static final long HOUR = 3_600_000;

  final Measure measure;
  final Window window;
  Rule source;
  long limit;
  private double level;
  private long levelAt;
  private long confirmedAt;

  /** When the bucket last overflowed. A reading from before then says too little. */
  private long fullAt;

  /** For a fixed window, when it starts afresh; 0 for one that refills continuously. */
  private long resetsAt;

  // The newest reading, against which the next one shows what the provider really takes.
  private long lastSerial;
  private long lastArrival;
  private double lastRemaining;
  private double lastSent;

  // Fading sums of what the provider took and of what we expected it to take.
  private double taken;
  private double expected;

  Bucket(Measure measure, Window window, long limit, Rule source, long now) {
    this.measure = measure;
    this.window = window;
    this.limit = limit;
    this.source = source;
    level = limit;
    levelAt = now;
    confirmedAt = now;
  }

  private double perMilli() {
    return (double) limit / window.millis();
  }

  double level(long now) {
    if (resetsAt == 0) {
      level += (now - levelAt) * perMilli();
    } else if (now >= resetsAt) {
      level = limit;
      resetsAt += ((now - resetsAt) / window.millis() + 1) * window.millis();
    }
    if (level >= limit) {
      level = limit;
      fullAt = now;
    }
    levelAt = now;
    return level;
  }

  long used(long now) {
    return Math.round(limit - level(now));
  }

  /**
   * Corrects an expected charge by what headers have shown. This covers both a provider that
   * charges more than its profile says and another application on the same quota.
   */
  double corrected(Demand demand) {
    return corrected((double) demand.charged[measure.ordinal()], demand.mostCharged(measure));
  }

  private double corrected(double charge, double most) {
    return Math.min(most, charge * ratio());
  }

  private double ratio() {
    return expected > 0 ? Math.max(1, taken / expected) : 1;
  }

  /**
   * What to keep in hand: more while calls that no reading has covered may cost more than we think.
   */
  double margin(double unconfirmed) {
    return MARGIN * limit + unconfirmed * Math.min(1, 0.1 + (ratio() - 1));
  }

  long millisUntil(double wanted, long now) {
    double lacking = Math.min((double) limit, wanted) - level(now);
    if (lacking <= 1e-6) {
      return 0;
    }
    return resetsAt > 0 ? resetsAt - now : (long) Math.ceil(lacking / perMilli());
  }

  void take(double amount, long now) {
    level = Math.min((double) limit, level(now) - amount);
  }

  /** Takes in a reading that describes the bucket as it was when one call arrived. */
  void read(
      Reading reading,
      long serial,
      Mirror.Flow then,
      Mirror.Flow flow,
      Mirror.Arrival arrival,
      long now) {
    if (serial < lastSerial) {
      return;
    }
    level(now);
    // With no stated limit, the most that was ever seen to remain stands in for it.
    long shown = reading.limit() > 0 ? reading.limit() : Math.max(limit, reading.remaining());
    boolean afresh = lastSerial == 0 || shown != limit;
    limit = shown;
    source = Rule.PROVIDER;
    confirmedAt = now;
    long resets = reading.resetsInMillis() > 0 ? arrival.latest() + reading.resetsInMillis() : 0;
    if (reading.remaining() < 0 || (resets > 0 && resets <= now)) {
      return;
    }
    resetsAt = resets;
    double remaining = Math.min(limit, reading.remaining());
    if (!afresh) {
      learnCharge(remaining, then.sent - lastSent, arrival.earliest());
    } else if (!arrival.refused()) {
      // Until a second reading comes, assume that all that is missing went to our own calls.
      expected = then.recent;
      taken = Math.min(limit - remaining, then.recent * then.most / Math.max(1, then.sent));
    }
    lastSerial = serial;
    lastArrival = arrival.earliest();
    lastRemaining = remaining;
    lastSent = then.sent;

    double left = remaining - corrected(flow.sent - then.sent, flow.most - then.most);
    double atMost = Math.min((double) limit, left + refill(now - arrival.earliest()));
    // Calls admitted just before this one may have arrived after it.
    double atLeast = left + refill(now - arrival.latest()) - then.recent * ratio();
    if (afresh || atMost < level) {
      level = atMost;
    } else if (atLeast > level && fullAt <= arrival.earliest()) {
      level = Math.min((double) limit, atLeast);
    }
  }

  private double refill(long millis) {
    return resetsAt > 0 ? 0 : millis * perMilli();
  }

  private void learnCharge(double remaining, double sent, long arrival) {
    double before = lastRemaining + refill(arrival - lastArrival);
    // Had the bucket overflowed or started afresh in between, the difference would mean nothing.
    if (resetsAt > 0 ? remaining <= lastRemaining : before <= limit) {
      double fade = Math.exp(-4 * sent * ratio() / limit);
      taken = taken * fade + before - remaining;
      expected = expected * fade + sent;
    }
  }

  /** Takes in a 429 that names this limit, which no header shows. */
  void teach(long limit, long remaining, long now) {
    level(now);
    this.limit = limit;
    level = Math.max(0, remaining);
    source = Rule.PROVIDER;
    confirmedAt = now;
  }

  /** When to forget a limit that nothing has confirmed, since it may have been raised. */
  long expiresAt() {
    return confirmedAt + Math.max(HOUR, window.millis());
  }

  void write(Bytes.Writer out) {
    out.name(measure)
        .window(window)
        .numbers(limit)
        .name(source)
        .numbers(levelAt, confirmedAt, fullAt, resetsAt, lastSerial, lastArrival)
        .reals(level, lastRemaining, lastSent, taken, expected);
  }

  Bucket(Bytes.Reader in) {
    this(
        Measure.valueOf(in.text()), in.window(), in.number(), Rule.valueOf(in.text()), in.number());
    confirmedAt = in.number();
    fullAt = in.number();
    resetsAt = in.number();
    lastSerial = in.number();
    lastArrival = in.number();
    level = in.real();
    lastRemaining = in.real();
    lastSent = in.real();
    taken = in.real();
    expected = in.real();
  }
}
