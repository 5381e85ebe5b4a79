package dev.sluice.cli;

import dev.sluice.Sluice;
import dev.sluice.bulk.BulkRun;
import dev.sluice.bulk.Forecast;
import dev.sluice.bulk.Job;
import dev.sluice.bulk.Progress;
import dev.sluice.bulk.Report;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** What {@code run} and {@code summarize} have in common. */
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
abstract class BulkCommand implements Callable<Integer> {
  @ParentCommand Main main;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "FILE",
      description = "The output. Its journal is kept beside it, so the same command resumes.")
  Path out;

  @Option(names = "--overwrite", description = "Replace an output that this job did not write.")
  boolean overwrite;

  @Option(names = "--dry-run", description = "Print calls, tokens, cost and time. Send nothing.")
  boolean dryRun;

  @Option(
      names = "--budget",
      paramLabel = "DOLLARS",
      description = "The most to spend on this output, over all its runs.")
  @Nullable Double budget;

  @Option(
      names = "--concurrency",
      paramLabel = "N",
      description = "Calls under way at once. Default: 256.")
  @Nullable Integer concurrency;

  @Mixin ClientOptions connection;

  abstract Job job(Sluice client);

  @Override
  public Integer call() {
    return connection.withClient(
        main,
        dryRun ? ClientOptions.Use.PLAN : ClientOptions.Use.SEND,
        client -> {
          BulkRun.Builder run =
              BulkRun.builder(client, job(client), out)
                  .overwrite(overwrite)
                  .simulated(connection.simulate)
                  .onSkipped(main::skipped);
          Optional.ofNullable(budget).ifPresent(run::budget);
          Optional.ofNullable(concurrency).ifPresent(run::concurrency);
          return dryRun ? print(run.build().dryRun()) : execute(run.build(), client);
        });
  }

  private int execute(BulkRun run, Sluice client) {
    Report report;
    Duration time;
    try (Display display = new Display(main, run, client)) {
      main.onInterrupt.set(
          () -> {
            run.stop();
            display.stopping();
          });
      report = run.run();
      time = display.elapsed();
    }
    Progress end = report.progress();
    report.failures().forEach(failure -> main.err.println("Failed " + Words.plain(failure)));
    main.err.println(
        Words.number(end.done())
            + " done, "
            + Words.number(end.failed())
            + " failed, "
            + Words.number(end.pending())
            + " pending. This run: "
            + Words.count(end.replies(), "call")
            + ", "
            + Words.count(end.tokens(), "token")
            + ", "
            + Words.time(time)
            + ".");
    if (end.cost().signum() > 0 || end.unconfirmedCost().signum() > 0) {
      main.err.println(
          "Cost over all runs: "
              + Words.money(end.cost())
              + (end.unconfirmedCost().signum() > 0
                  ? ", plus at most "
                      + Words.money(end.unconfirmedCost())
                      + " for calls that reported no usage"
                  : "")
              + (connection.simulate ? " (simulated: nothing was spent)." : "."));
    }
    report
        .file()
        .ifPresent(
            file ->
                main.err.println(
                    (report.stopped().isPresent() ? "Finished rows are in " : "Wrote ")
                        + Words.plain(file.toString())));
    if (report.stopped().isPresent()) {
      main.err.println("Stopped. " + Words.plain(report.stopped().get()));
      return Main.STOPPED;
    } else if (end.failed() > 0) {
      main.err.println(
          "The output has each failed row's reason. The same command tries them again.");
      return Main.DONE_WITH_FAILURES;
    }
    return Main.DONE;
  }

  private int print(Forecast plan) {
    PrintWriter to = main.out;
    to.println(
        "Rows:    "
            + Words.number(plan.rows())
            + (plan.failures() > 0
                ? ", of which " + Words.number(plan.failures()) + " would fail"
                : ""));
    to.println("Calls:   " + Words.number(plan.calls()) + " still to make");
    to.println(
        "Tokens:  "
            + Words.number(plan.promptTokens())
            + " in, about "
            + Words.number(plan.outputTokens())
            + " out");
    to.println(
        "Cost:    "
            + plan.cost()
                .map(cost -> "about " + Words.money(cost))
                .orElse("unknown: a model has no price")
            + plan.maxCost().map(most -> ", at most " + Words.money(most)).orElse(""));
    to.println(
        "Limit:   "
            + Words.plain(
                plan.bindingLimit()
                    .orElse("no known limit binds (give yours with --rpm, --tpm, --rpd, --tpd)")));
    to.println(
        "Time:    "
            + (plan.bindingLimit().isEmpty()
                ? "as fast as the provider replies"
                : "about "
                    + Words.time(plan.time())
                    + ", finishing "
                    + DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm z", Locale.ROOT)
                        .format(Instant.now().plus(plan.time()).atZone(ZoneId.systemDefault()))));
    if (budget != null && plan.cost().orElse(BigDecimal.ZERO).doubleValue() > budget) {
      to.println("Budget:  less than that cost, so the run would stop with rows pending");
    }
    to.println("Nothing was sent.");
    return Main.DONE;
  }
}
