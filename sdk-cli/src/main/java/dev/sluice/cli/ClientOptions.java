package dev.sluice.cli;

import dev.sluice.Provider;
import dev.sluice.Sluice;
import dev.sluice.quota.Organization;
import dev.sluice.quota.QuotaStore;
import dev.sluice.redis.RedisQuotaStore;
import dev.sluice.retry.BreakerPolicy;
import dev.sluice.sqlite.SqliteQuotaStore;
import dev.sluice.testkit.Simulator;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Where calls go, and under which quota. */
final class ClientOptions {
  /** The default breaker waits for 20 calls and a full window, which a bulk run would waste. */
  private static final int FAILURES_TO_OPEN = 12;

  @Option(names = "--simulate", description = "Use the built-in simulator: no key, no cost.")
  boolean simulate;

  @Option(
      names = "--base-url",
      paramLabel = "URL",
      description = "The API's address, in place of OPENAI_BASE_URL.")
  @Nullable String baseUrl;

  @Option(
      names = "--provider",
      paramLabel = "NAME",
      description = "The provider's profile. Default: by the URL's host.")
  @Nullable String provider;

  @Option(
      names = "--org",
      paramLabel = "NAME",
      description = "Whose quota this is: a label, or an organization in --config.")
  @Nullable String org;

  @Option(
      names = "--store",
      paramLabel = "STORE",
      description =
          "Where quota is counted: memory, a file, or redis://... Default: a file under $XDG_STATE_HOME/sluice.")
  @Nullable String store;

  @Option(
      names = "--allow-plain-http",
      description = "Let the key travel unencrypted to another host.")
  boolean allowPlainHttp;

  @Mixin LimitOptions limits = new LimitOptions();

  /** Opens a client, with its store or simulator, for the length of {@code work}. */
  int withClient(Main main, boolean sends, ToIntFunction<Sluice> work) {
    Sluice.Builder builder = builder(main, sends);
    try (Simulator simulator = simulate ? Simulator.builder().withoutRecording().start() : null;
        QuotaStore shared = openStore(main)) {
      if (simulator != null) {
        builder.baseUrl(simulator.baseUrl()).apiKey("simulated").provider(Provider.OPENAI);
      }
      if (shared != null) {
        builder.store(shared);
      }
      try (Sluice client = builder.build()) {
        return work.applyAsInt(client);
      }
    }
  }

  private Sluice.Builder builder(Main main, boolean sends) {
    if (simulate && (baseUrl != null || (store != null && !store.equals("memory")))) {
      throw new IllegalArgumentException(
          "--simulate has its own server and counts quota in memory. Leave out --base-url and --store.");
    }
    Sluice.Builder builder =
        Sluice.builder()
            .maxConcurrency(10_000)
            .allowPlainHttp(allowPlainHttp)
            .breaker(BreakerPolicy.afterFailuresInARow(FAILURES_TO_OPEN));
    Optional<String> key = main.env("OPENAI_API_KEY");
    Optional<String> url = Optional.ofNullable(baseUrl).or(() -> main.env("OPENAI_BASE_URL"));
    Optional<Provider> profile = Optional.ofNullable(provider).map(Provider::named);
    if (sends
        && !simulate
        && key.isEmpty()
        && url.isEmpty()
        && !profile.equals(Optional.of(Provider.OLLAMA))) {
      throw new IllegalArgumentException(
          "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs no key. To try Sluice without either, add --simulate.");
    }
    key.ifPresent(builder::apiKey);
    url.ifPresent(builder::baseUrl);
    profile.ifPresent(builder::provider);
    main.env("OPENAI_PROJECT_ID").ifPresent(builder::project);
    Organization.Builder organization =
        org == null ? Organization.builder() : Organization.builder(org);
    main.env("OPENAI_ORG_ID").ifPresent(organization::id);
    return builder.organization(limits.over(organization.build()));
  }

  /** Null for memory. */
  private @Nullable QuotaStore openStore(Main main) {
    if (simulate || "memory".equals(store)) {
      return null;
    } else if (store != null) {
      return store.contains("://")
          ? RedisQuotaStore.connect(store)
          : SqliteQuotaStore.open(Path.of(store));
    }
    Path home = Path.of(main.env("HOME").orElse(System.getProperty("user.home")));
    Path state =
        main.env("XDG_STATE_HOME")
            .map(Path::of)
            .filter(Path::isAbsolute)
            .orElse(home.resolve(".local/state"));
    return SqliteQuotaStore.open(state.resolve("sluice/quota.db"));
  }
}
