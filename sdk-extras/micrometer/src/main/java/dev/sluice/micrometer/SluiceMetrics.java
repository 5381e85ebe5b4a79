package dev.sluice.micrometer;

import dev.sluice.ReplyInfo;
import dev.sluice.Sluice;
import dev.sluice.cache.CacheStats;
import dev.sluice.events.CallInfo;
import dev.sluice.events.SluiceEvent;
import dev.sluice.events.SluiceListener;
import dev.sluice.quota.QuotaExceededException;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * One client's metrics. Add it to the builder as a listener, then let it {@link #watch} the client.
 */
public final class SluiceMetrics implements SluiceListener, AutoCloseable {
  private static final long REFRESH_SECONDS = 5;

  private final MeterRegistry registry;
  private final Tags common;
  private final TagValues models = new TagValues();
  private final TagValues organizations = new TagValues();
  private final Map<Tags, AtomicInteger> breakers = new ConcurrentHashMap<>();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "sluice-metrics");
            thread.setDaemon(true);
            return thread;
          });
  private volatile @Nullable QuotaGauges gauges;

  /** Records in {@code registry}. Where it serves several clients, give each its own tags. */
  public SluiceMetrics(MeterRegistry registry, Tag... tags) {
    this.registry = registry;
    common = Tags.of(tags);
  }

  /**
   * Adds the cache's counters and the quota's gauges. A thread reads the quota every five seconds,
   * so that a scrape never waits for a store.
   *
   * @throws IllegalStateException if this already watches a client
   */
  public synchronized void watch(Sluice client) {
    if (gauges != null) {
      throw new IllegalStateException("Give each client its own SluiceMetrics, with its own tags.");
    }
    countCache(client, "sluice.cache.hits", CacheStats::hits);
    countCache(client, "sluice.cache.misses", CacheStats::misses);
    countCache(client, "sluice.cache.saved.tokens", CacheStats::tokensSaved);
    countCache(client, "sluice.cache.saved.dollars", stats -> stats.moneySaved().doubleValue());
    gauges = new QuotaGauges(registry, common, client.quota(), organizations, models);
    var unused = timer.scheduleWithFixedDelay(this::refresh, 0, REFRESH_SECONDS, TimeUnit.SECONDS);
  }

  private void countCache(Sluice client, String name, ToDoubleFunction<CacheStats> figure) {
    FunctionCounter.builder(name, client, it -> figure.applyAsDouble(it.cache().stats()))
        .tags(common)
        .register(registry);
  }

  /** Reads the quota now, as before a last push. */
  public void refresh() {
    QuotaGauges watched = gauges;
    if (watched != null) {
      watched.refresh();
    }
  }

  @Override
  public void onEvent(SluiceEvent event) {
    if (event instanceof SluiceEvent.Ended ended) {
      record(ended);
    } else if (event instanceof SluiceEvent.Retrying retry) {
      count(
          "sluice.retries",
          tags(retry.call()).and("reason", TagValues.errorType(retry.error())),
          1);
    } else if (event instanceof SluiceEvent.FallingBack fallback) {
      count(
          "sluice.fallbacks",
          tags(fallback.call()).and("reason", TagValues.errorType(fallback.error())),
          1);
    } else if (event instanceof SluiceEvent.BreakerChanged change) {
      breaker(change.model()).set(change.open() ? 1 : 0);
    }
  }

  private void record(SluiceEvent.Ended ended) {
    CallInfo call = ended.call();
    boolean cached = ended.reply().filter(ReplyInfo::fromCache).isPresent();
    Tags tags = tags(call).and("priority", TagValues.of(call.priority()));
    String outcome = ended.error().map(TagValues::errorType).orElse(cached ? "cached" : "success");
    registry
        .timer("sluice.calls", tags.and("operation", call.operation(), "outcome", outcome))
        .record(ended.duration());
    registry.timer("sluice.wait", tags).record(ended.waited());
    breaker(call.model()); // So that a closed breaker shows as 0 and not as nothing.
    if (ended.error().orElse(null) instanceof QuotaExceededException refusal) {
      count(
          "sluice.refusals",
          tags.and(
              "dimension", TagValues.of(refusal.dimension()), "rule", TagValues.of(refusal.rule())),
          1);
    }
    if (!cached) {
      // After a fallback, it is the model that answered which cost the money.
      Tags spender =
          tags.and("model", models.of(ended.reply().map(ReplyInfo::model).orElse(call.model())));
      ended
          .usage()
          .ifPresent(
              usage -> {
                count("sluice.tokens", spender.and("type", "input"), (double) usage.promptTokens());
                count(
                    "sluice.tokens",
                    spender.and("type", "output"),
                    (double) usage.completionTokens());
              });
      ended
          .reply()
          .flatMap(ReplyInfo::cost)
          .ifPresent(cost -> count("sluice.cost.dollars", spender, cost.doubleValue()));
    }
  }

  private Tags tags(CallInfo call) {
    return common.and(
        "organization", organizations.of(call.organization()), "model", models.of(call.model()));
  }

  private void count(String name, Tags tags, double amount) {
    registry.counter(name, tags).increment(Math.max(0, amount));
  }

  private AtomicInteger breaker(String model) {
    return breakers.computeIfAbsent(
        common.and("model", models.of(model)),
        tags -> {
          AtomicInteger open = new AtomicInteger();
          Gauge.builder("sluice.breaker.open", open::get).tags(tags).register(registry);
          return open;
        });
  }

  /** Stops the thread. */
  @Override
  public void close() {
    timer.shutdownNow();
  }
}
