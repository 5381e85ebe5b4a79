package dev.sluice.bulk;

import dev.sluice.Provider;
import dev.sluice.Sluice;
import dev.sluice.SluiceException;
import dev.sluice.chat.ChatRequest;
import dev.sluice.json.JsonObject;
import dev.sluice.models.ModelCatalog;
import dev.sluice.models.ModelSpec;
import dev.sluice.quota.Ceiling;
import dev.sluice.quota.Limits;
import dev.sluice.quota.Measure;
import dev.sluice.quota.Organization;
import dev.sluice.quota.QuotaSnapshot;
import dev.sluice.quota.Rule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Stands in for the provider: adds calls up instead of sending them. */
final class DryRun implements Calls.Source {
  private final Sluice client;
  private final Map<String, Load> loads = new TreeMap<>();
  private long promptTokens;
  private long outputTokens;
  private long cost;
  private long maxCost;
  private boolean priced = true;
  private boolean capped = true;

  /** A rate limit. A bucket refills all the time; a ceiling frees what was used a window ago. */
  private record Rate(Ceiling ceiling, long left, boolean bucket) {
    boolean countsTokens() {
      return ceiling.measure() == Measure.TOKENS;
    }

    Duration timeFor(long calls, long tokens) {
      long limit = ceiling.limit();
      Duration window = Duration.ofMillis(ceiling.window().millis());
      long need = countsTokens() ? tokens : calls;
      if (need <= left) {
        return Duration.ZERO;
      } else if (bucket) {
        return Duration.ofMillis((long) ((double) (need - left) / limit * window.toMillis()));
      }
      // Calls do not fill a window to the brim: on average half of one is missing.
      long usable = Math.max(1, limit - (countsTokens() ? tokens / Math.max(1, calls) / 2 : 0));
      return window.plusSeconds(1).multipliedBy((need - left + usable - 1) / usable);
    }
  }

  private static final class Load {
    final List<Rate> rates = new ArrayList<>();
    long calls;
    long tokens;

    /** What the provider's own limiter takes, which need not be real tokens. */
    long charged;
  }

  DryRun(Sluice client) {
    this.client = client;
  }

  @Override
  public JsonObject buy(byte[] key, Call call) {
    long prompt = call.promptTokens();
    long cap = call.maxOutput(client.catalog());
    long output =
        call.expectedOutput() >= 0
            ? Math.min(cap, call.expectedOutput())
            : cap < 0 ? 500 : Math.min(cap / 2, 2000);
    add(call, prompt, cap, output);
    JsonObject choice =
        JsonObject.of("message", JsonObject.of("content", "word" + " word".repeat((int) output)));
    return JsonObject.of("body", JsonObject.of("choices", List.of(choice)));
  }

  @Override
  public void record(byte[] key, JsonObject entry) {}

  private synchronized void add(Call call, long prompt, long cap, long output) {
    Load load = loads.computeIfAbsent(call.model(), this::load);
    for (Rate rate : load.rates) {
      if (rate.countsTokens()
          && prompt + (call.expectedOutput() < 0 ? 0 : cap) > rate.ceiling.limit()) {
        throw new RowFailure(new SluiceException("The call is larger than a token limit."), true);
      }
    }
    load.calls++;
    load.tokens += prompt + output;
    load.charged +=
        call.chat() && client.provider().charge() != Provider.Charge.ALL_TOKENS
            ? client.estimate(ChatRequest.from(call.body())).quotaTokens()
            : prompt + output;
    promptTokens += prompt;
    outputTokens += output;
    priced &= client.catalog().find(call.model()).filter(ModelSpec::hasPrice).isPresent();
    capped &= cap >= 0;
    cost += call.cost(client.catalog(), prompt, output);
    // Estimates can be a few percent low, and a longer summary lengthens the call that merges it.
    maxCost +=
        call.cost(
            client.catalog(),
            prompt + prompt / 20 + (call.expectedOutput() < 0 ? 0 : cap - output),
            cap);
  }

  /** The limits that were configured for a model, and those that the quota store has seen. */
  private Load load(String model) {
    Load load = new Load();
    Organization organization =
        client.organization().orElseGet(() -> Organization.builder().build());
    String alias = ModelCatalog.aliasOf(model);
    String pool =
        organization
            .poolsByModel()
            .getOrDefault(model, organization.poolsByModel().getOrDefault(alias, alias));
    Limits limits =
        Optional.ofNullable(
                organization.limits().getOrDefault(model, organization.limits().get(pool)))
            .or(organization::defaultLimits)
            .orElse(Limits.builder().build());
    limits.ceilings().forEach(ceiling -> load.rates.add(new Rate(ceiling, ceiling.limit(), false)));
    for (QuotaSnapshot snapshot : client.quota().snapshot()) {
      for (QuotaSnapshot.Limit limit : snapshot.limits()) {
        for (Measure measure : Measure.values()) {
          if (measure.in(limit.window()) == limit.dimension()
              && limit.model().equals(pool)
              && limit.party().isEmpty()) {
            load.rates.add(
                new Rate(
                    new Ceiling(measure, limit.window(), limit.limit()),
                    limit.left(),
                    limit.source() != Rule.CEILING));
          }
        }
      }
    }
    load.rates.removeIf(rate -> !rate.countsTokens() && rate.ceiling.measure() != Measure.REQUESTS);
    return load;
  }

  synchronized Forecast forecast(long rows, long failures) {
    Duration longest = Duration.ZERO;
    String binding = null;
    long calls = 0;
    for (Map.Entry<String, Load> entry : loads.entrySet()) {
      Load load = entry.getValue();
      calls += load.calls;
      for (Rate rate : load.rates) {
        Duration time = rate.timeFor(load.calls, rate.bucket ? load.charged : load.tokens);
        if (time.compareTo(longest) > 0) {
          longest = time;
          binding = rate.ceiling + " for " + entry.getKey();
        }
      }
    }
    return new Forecast(
        rows,
        failures,
        calls,
        promptTokens,
        outputTokens,
        Optional.of(Spending.dollars(cost)).filter(known -> priced),
        Optional.of(Spending.dollars(maxCost)).filter(known -> priced && capped),
        Optional.ofNullable(binding),
        longest);
  }
}
