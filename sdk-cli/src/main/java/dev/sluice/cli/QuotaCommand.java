package dev.sluice.cli;

import dev.sluice.json.JsonObject;
import dev.sluice.quota.Dimension;
import dev.sluice.quota.QuotaSnapshot;
import dev.sluice.quota.Rule;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(name = "quota", description = "Show the limits in the quota store, and their use.")
@SuppressWarnings("NullAway.Init")
final class QuotaCommand implements Callable<Integer> {
  private static final String ROW = "  %-24s %-26s %13s %13s %13s  %s%n";

  @ParentCommand Main main;

  @Option(names = "--json", description = "Print JSON instead of a table.")
  boolean json;

  @Option(
      names = "--reset",
      description = "Forget learned limits and pauses. Use and spending stay counted.")
  boolean reset;

  @Mixin ClientOptions connection;

  @Override
  public Integer call() {
    return connection.withClient(
        main,
        ClientOptions.Use.INSPECT,
        client -> {
          if (reset) {
            client.quota().forgetLearnedLimits();
            main.err.println("Forgot learned limits and pauses.");
          }
          List<QuotaSnapshot> all =
              client.quota().snapshotOfStore().stream()
                  .filter(quota -> !(quota.limits().isEmpty() && quota.models().isEmpty()))
                  .filter(
                      quota ->
                          connection.org == null || connection.org.equals(quota.organization()))
                  .toList();
          if (json) {
            main.out.println(
                JsonObject.of("organizations", all.stream().map(QuotaCommand::toJson).toList()));
          } else if (all.isEmpty()) {
            main.out.println("The store holds no quota yet.");
          } else {
            all.forEach(this::print);
          }
          return Main.DONE;
        });
  }

  private void print(QuotaSnapshot quota) {
    main.out.println(
        Words.plain(quota.organization() + " at " + quota.baseUrl())
            + ": "
            + quota.inFlight()
            + " in flight");
    main.out.printf(ROW, "SCOPE", "LIMIT ON", "LIMIT", "USED", "LEFT", "SOURCE");
    for (QuotaSnapshot.Limit limit : quota.limits()) {
      Function<Long, String> amount =
          value ->
              limit.dimension() == Dimension.BUDGET
                  ? Words.money(BigDecimal.valueOf(value, 9))
                  : Words.number(value);
      String scope =
          String.join(
                  " ",
                  limit.model().isEmpty() ? "all models" : limit.model(),
                  limit.project(),
                  limit.party())
              .strip();
      String next =
          limit
              .nextFree()
              .map(wait -> wait.isZero() ? "" : ", free in " + Words.time(wait))
              .orElse(", spent");
      main.out.printf(
          ROW,
          Words.plain(scope),
          limit.dimension() + " (" + limit.window() + ")",
          amount.apply(limit.limit()),
          amount.apply(limit.used()),
          amount.apply(limit.left()),
          name(limit.source()) + next);
    }
    for (QuotaSnapshot.Traffic model : quota.models()) {
      main.out.println(
          "  "
              + Words.plain(model.model())
              + " in the last minute: "
              + Words.count(model.rpm(), "request")
              + ", "
              + Words.count(model.tpm(), "token")
              + (model.pausedFor().isZero()
                  ? ""
                  : "; paused for " + Words.time(model.pausedFor())));
    }
  }

  private static JsonObject toJson(QuotaSnapshot quota) {
    return JsonObject.of(
        "organization",
        quota.organization(),
        "base_url",
        quota.baseUrl(),
        "in_flight",
        quota.inFlight(),
        "models",
        quota.models().stream()
            .map(
                model ->
                    JsonObject.of(
                        "model",
                        model.model(),
                        "rpm",
                        model.rpm(),
                        "tpm",
                        model.tpm(),
                        "paused_ms",
                        model.pausedFor().toMillis()))
            .toList(),
        "limits",
        quota.limits().stream().map(QuotaCommand::toJson).toList());
  }

  private static JsonObject toJson(QuotaSnapshot.Limit limit) {
    return JsonObject.of(
        "model",
        limit.model(),
        "project",
        limit.project(),
        "party",
        limit.party(),
        "dimension",
        limit.dimension().name(),
        "window",
        limit.window().toString(),
        "source",
        name(limit.source()),
        "limit",
        limit.limit(),
        "used",
        limit.used(),
        "left",
        limit.left(),
        "next_free_ms",
        limit.nextFree().map(Duration::toMillis).orElse(null));
  }

  private static String name(Rule source) {
    return source.name().toLowerCase(Locale.ROOT);
  }
}
