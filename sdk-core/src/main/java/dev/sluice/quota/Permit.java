package dev.sluice.quota;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Quota held for one call that you make through another SDK. Only the first of {@link #settle},
 * {@link #throttled}, {@link #refund} and {@link #close} counts, so use try-with-resources.
 */
public interface Permit extends AutoCloseable {
  /**
   * Learns the provider's limits from a response's headers. They count when the permit ends, unless
   * it is refunded.
   */
  void observe(Map<String, List<String>> headers);

  /** Ends the call with the usage that it reported, and frees what it did not use. */
  void settle(long promptTokens, long outputTokens);

  /** Ends a call that got a 429, and pauses every call to its model for {@code retryAfter}. */
  void throttled(Duration retryAfter);

  /** Gives everything back, for a call that was never sent. */
  void refund();

  /** Ends a call of unknown outcome. It may have been billed, so its reservation stays counted. */
  @Override
  void close();
}
