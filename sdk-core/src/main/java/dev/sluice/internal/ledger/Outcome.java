package dev.sluice.internal.ledger;

import dev.sluice.quota.Measure;

/**
 * How an attempt ended, as far as the quota cares.
 *
 * @param tokens prompt and output together, if {@code kind} is {@code USED}; otherwise a correction
 */
public record Outcome(Kind kind, long tokens, long outputTokens, long money) {
  /** Nothing left this machine, so everything comes back. */
  public static final Outcome NOT_SENT = new Outcome(Kind.NOT_SENT, 0, 0, 0);

  /** The provider answered with an error. That counts as a request, and is not billed. */
  public static final Outcome REFUSED = new Outcome(Kind.REFUSED, 0, 0, 0);

  /** It may have been billed but reported nothing, so the reservation stays. */
  public static final Outcome UNKNOWN = new Outcome(Kind.UNKNOWN, 0, 0, 0);

  public enum Kind {
    NOT_SENT,
    REFUSED,
    UNKNOWN,
    USED
  }

  /** Like {@link #UNKNOWN}, less the tokens by which an upper bound exceeded the prompt. */
  public static Outcome unreported(long overcount) {
    return new Outcome(Kind.UNKNOWN, -overcount, 0, 0);
  }

  public static Outcome used(long tokens, long outputTokens, long money) {
    return new Outcome(Kind.USED, tokens, outputTokens, money);
  }

  /** What finally counts, in place of {@code reserved}. */
  long spent(Measure measure, long reserved, int weight) {
    return switch (kind) {
      case NOT_SENT -> 0;
      case REFUSED -> measure == Measure.REQUESTS ? reserved : 0;
      case UNKNOWN -> measure == Measure.TOKENS ? reserved + tokens * weight : reserved;
      case USED ->
          measure == Measure.TOKENS
              ? tokens * weight
              : measure == Measure.MONEY ? money * weight : reserved;
    };
  }
}
