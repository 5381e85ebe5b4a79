package dev.sluice.quota;

import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Ceilings on requests, tokens and images. None is exceeded in any sliding window.
 *
 * <p>A call reserves its prompt and its output cap, then settles to the reported usage. A call with
 * no output cap reserves what recent replies needed, and may overshoot; later calls repay that.
 */
public final class Limits {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final Duration DAY = Duration.ofDays(1);

  private final List<Ceiling> ceilings;

  private Limits(List<Ceiling> ceilings) {
    this.ceilings = List.copyOf(ceilings);
  }

  /** Starts with no limit. Every amount must be positive. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a builder that starts from these limits. */
  public Builder toBuilder() {
    Builder copy = new Builder();
    for (Ceiling each : ceilings) {
      copy.add(each.measure(), each.limit(), Duration.ofMillis(each.window().millis()));
      copy.day = each.window().kind() == Window.Kind.DAILY ? each.window() : copy.day;
    }
    return copy;
  }

  /** Each limit that was set. */
  public List<Ceiling> ceilings() {
    return ceilings;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Limits limits && ceilings.equals(limits.ceilings);
  }

  @Override
  public int hashCode() {
    return ceilings.hashCode();
  }

  @Override
  public String toString() {
    return "Limits" + ceilings;
  }

  /** Builds {@link Limits}. */
  public static final class Builder {
    private final Map<String, Ceiling> ceilings = new TreeMap<>();
    private @Nullable Window day;

    private Builder() {}

    /** Limits requests a minute. */
    public Builder rpm(long requests) {
      return requests(requests, MINUTE);
    }

    /** Limits tokens a minute, prompt and output together. */
    public Builder tpm(long tokens) {
      return tokens(tokens, MINUTE);
    }

    /** Limits requests a day. */
    public Builder rpd(long requests) {
      return requests(requests, DAY);
    }

    /** Limits tokens a day. */
    public Builder tpd(long tokens) {
      return tokens(tokens, DAY);
    }

    /** Limits generated images a minute. */
    public Builder ipm(long images) {
      return images(images, MINUTE);
    }

    /** Limits requests in any window of this length. */
    public Builder requests(long requests, Duration window) {
      return add(Measure.REQUESTS, requests, window);
    }

    /** Limits tokens in any window of this length. */
    public Builder tokens(long tokens, Duration window) {
      return add(Measure.TOKENS, tokens, window);
    }

    /** Limits generated images in any window of this length. */
    public Builder images(long images, Duration window) {
      return add(Measure.IMAGES, images, window);
    }

    /** Makes the daily limits start afresh at this time. By default they roll over 24 hours. */
    public Builder dailyReset(LocalTime time, ZoneId zone) {
      day = Window.daily(time, zone);
      return this;
    }

    private Builder add(Measure measure, long limit, Duration window) {
      if (limit <= 0) {
        throw new IllegalArgumentException(
            "A limit on "
                + measure.noun()
                + " must be positive, not "
                + limit
                + ". Leave it out for no limit.");
      }
      if (window.toMillis() < 1 || window.toDays() > 366) {
        throw new IllegalArgumentException(
            "A limit's window must be from 1 ms to a year, not " + window);
      }
      ceilings.put(
          measure + " " + window.toMillis(), new Ceiling(measure, Window.rolling(window), limit));
      return this;
    }

    /** Returns the limits. */
    public Limits build() {
      List<Ceiling> all = new ArrayList<>();
      for (Ceiling each : ceilings.values()) {
        all.add(
            day != null && each.window().isDay()
                ? new Ceiling(each.measure(), day, each.limit())
                : each);
      }
      return new Limits(all);
    }
  }
}
