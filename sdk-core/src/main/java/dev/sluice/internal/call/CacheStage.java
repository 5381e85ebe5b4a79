package dev.sluice.internal.call;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.cache.CacheStats;
import dev.sluice.cache.ReplyCache;
import dev.sluice.chat.ChatRequest;
import dev.sluice.chat.Usage;
import dev.sluice.quota.Priority;
import java.math.BigDecimal;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Answers a repeated request from memory, and lets equal calls in flight share one request. */
final class CacheStage implements Stage, ReplyCache {
  /** Calls merge only on equal terms, or an urgent one could wait behind a patient one. */
  private record Flight(CacheKey key, Priority priority, long maxWaitMillis, boolean fallback) {}

  private final Settings settings;
  private final Stage next;
  private final ConcurrentMap<Flight, CompletableFuture<Optional<Exchange>>> flights =
      new ConcurrentHashMap<>();
  private final AtomicLong invalidations = new AtomicLong();
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();
  private final LongAdder tokensSaved = new LongAdder();
  private final LongAdder nanosSaved = new LongAdder();
  private volatile @Nullable Cache<CacheKey, Exchange> replies;

  CacheStage(Settings settings, Stage next) {
    this.settings = settings;
    this.next = next;
  }

  @Override
  public CompletableFuture<Exchange> run(Call call) {
    if (call.route != Route.CHAT
        || call.options.bypassCache()
        || call.fallbacksUsed > 0
        || !CacheKey.isCacheable(call.body, call.model, settings.cache)) {
      return next.run(call);
    }
    CacheKey key = CacheKey.of(call);
    return call.brokenStream != null ? fetch(call, key) : lookUp(call, key);
  }

  private CompletableFuture<Exchange> lookUp(Call call, CacheKey key) {
    Exchange known = replies().getIfPresent(key);
    if (known != null) {
      return CompletableFuture.completedFuture(hit(known));
    }
    if (call.streamed) {
      misses.increment();
      return fetch(call, key);
    }
    Flight flight =
        new Flight(key, call.options.priority(), call.maxWaitMillis(), call.hasFallback());
    CompletableFuture<Optional<Exchange>> mine = new CompletableFuture<>();
    CompletableFuture<Optional<Exchange>> leader = flights.putIfAbsent(flight, mine);
    if (leader == null) {
      return lead(call, flight, mine);
    }
    // A copy, so that cancelling one call leaves the others alone.
    return call.await(leader.copy())
        .thenCompose(
            shared ->
                shared.isPresent()
                    ? CompletableFuture.completedFuture(hit(shared.get()))
                    : lookUp(call, key));
  }

  private CompletableFuture<Exchange> lead(
      Call call, Flight flight, CompletableFuture<Optional<Exchange>> followers) {
    // The last leader may have finished between our look at the cache and our taking its place.
    Exchange known = replies().getIfPresent(flight.key());
    misses.add(known == null ? 1 : 0);
    return (known == null
            ? fetch(call, flight.key())
            : CompletableFuture.completedFuture(hit(known)))
        .whenComplete(
            (exchange, failure) -> {
              flights.remove(flight);
              if (failure == null || call.mayFailAlone()) {
                // If the failure may be this caller's own, a follower takes over.
                followers.complete(Optional.ofNullable(exchange));
              } else {
                followers.completeExceptionally(Stage.unwrap(failure));
              }
            });
  }

  private CompletableFuture<Exchange> fetch(Call call, CacheKey key) {
    long epoch = invalidations.get();
    return next.run(call)
        .thenApply(
            exchange -> {
              exchange.onEnd(
                  (body, failure) -> {
                    if (body != null
                        && call.fallbacksUsed == 0
                        && CacheKey.isComplete(body)
                        && epoch == invalidations.get()) {
                      replies().put(key, exchange.replayed());
                    }
                  });
              return exchange;
            });
  }

  private Exchange hit(Exchange paid) {
    hits.increment();
    tokensSaved.add(Usage.of(paid.body()).map(Usage::totalTokens).orElse(0L));
    nanosSaved.add(paid.priceNanos().orElse(0));
    return paid.replayed();
  }

  /** Made on first use, since loading Caffeine slows the start of programs that cache nothing. */
  private Cache<CacheKey, Exchange> replies() {
    Cache<CacheKey, Exchange> cache = replies;
    if (cache == null) {
      synchronized (this) {
        cache = replies != null ? replies : newCache();
        replies = cache;
      }
    }
    return cache;
  }

  private Cache<CacheKey, Exchange> newCache() {
    return Caffeine.newBuilder()
        .executor(Runnable::run)
        .ticker(() -> TimeUnit.MILLISECONDS.toNanos(settings.clock.millis()))
        .expireAfterWrite(settings.cache.ttl())
        .maximumWeight(settings.cache.maxBytes())
        // The parsed reply, its bytes, and its headers.
        .weigher(
            (CacheKey key, Exchange reply) ->
                (int)
                    Math.min(
                        Integer.MAX_VALUE,
                        3L * reply.body().byteSize() + 2 * reply.headers.byteCount() + 1024))
        .build();
  }

  @Override
  public CacheStats stats() {
    return new CacheStats(
        hits.sum(), misses.sum(), tokensSaved.sum(), BigDecimal.valueOf(nanosSaved.sum(), 9));
  }

  @Override
  public void invalidate(ChatRequest request) {
    invalidations.incrementAndGet();
    String digest = CacheKey.ofRequest(request.json());
    replies().asMap().keySet().removeIf(key -> key.request().equals(digest));
  }

  @Override
  public void invalidateAll() {
    invalidations.incrementAndGet();
    replies().invalidateAll();
  }
}
