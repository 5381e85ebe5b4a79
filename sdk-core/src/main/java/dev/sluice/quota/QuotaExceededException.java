package dev.sluice.quota;

import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A call did not fit its quota within its wait. The refused attempt was not sent or charged. */
public final class QuotaExceededException extends SluiceException {
  private static final long serialVersionUID = 1L;

  private final Dimension dimension;
  private final Rule rule;
  private final long limit;
  private final long used;
  private final long requested;
  private final @Nullable Duration retryAfter;

  /** Creates the error; {@code retryAfter} is null where waiting cannot help. */
  public QuotaExceededException(
      String message,
      Dimension dimension,
      Rule rule,
      long limit,
      long used,
      long requested,
      @Nullable Duration retryAfter) {
    super(message);
    this.dimension = dimension;
    this.rule = rule;
    this.limit = limit;
    this.used = used;
    this.requested = requested;
    this.retryAfter = retryAfter;
  }

  /** What the limit counts. */
  public Dimension dimension() {
    return dimension;
  }

  /** The rule that refused. */
  public Rule rule() {
    return rule;
  }

  /** The size of the limit; 0 for a rule that has none, such as a pause. */
  public long limit() {
    return limit;
  }

  /** How much of the limit was used or reserved. */
  public long used() {
    return used;
  }

  /** How much the call needed. */
  public long requested() {
    return requested;
  }

  /**
   * When to come back; empty where waiting cannot help. One second stands for "when a call in
   * flight ends".
   */
  public Optional<Duration> retryAfter() {
    return Optional.ofNullable(retryAfter);
  }
}
