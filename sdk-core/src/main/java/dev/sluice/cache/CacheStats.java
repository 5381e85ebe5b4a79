package dev.sluice.cache;

import java.math.BigDecimal;

/**
 * What the cache has done since the client was built. Requests that cannot be cached do not count.
 *
 * @param hits calls answered from the cache or by an equal call in flight
 * @param moneySaved in US dollars, for models with a price
 */
public record CacheStats(long hits, long misses, long tokensSaved, BigDecimal moneySaved) {
  /** The share of cacheable calls that were hits; 0 before the first. */
  public double hitRate() {
    return hits == 0 ? 0 : (double) hits / (hits + misses);
  }
}
