package dev.sluice.bulk;

import dev.sluice.CallOptions;
import dev.sluice.Sluice;
import dev.sluice.models.ModelSpec;
import dev.sluice.quota.Priority;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Job} into an output file, with a journal beside it so that no reply is bought
 * twice.
 *
 * <p>A new run for the same output continues the last. Throttling, daily limits and outages of up
 * to 30 minutes are waited out. A bad key, no credit, a spent budget or a full disk stops the run
 * with rows pending. A crash repeats at most the calls in flight.
 */
public final class BulkRun {
  private final Builder settings;
  private final Brake brake = new Brake();
  private volatile Supplier<Progress> progress =
      () -> new Progress(0, 0, 0, 0, 0, BigDecimal.ZERO, BigDecimal.ZERO, Optional.empty());

  private BulkRun(Builder settings) {
    this.settings = settings;
  }

  /** Starts a run. The client's limits apply; its cache and retry policy do not. */
  public static Builder builder(Sluice client, Job job, Path output) {
    return new Builder(client, job, output);
  }

  /**
   * Checks the whole input, then works through it. Interrupting the thread acts as {@link #stop}.
   *
   * @throws InputException if the input is malformed, another run is using the output, or the
   *     output exists and is not this job's; nothing has been sent
   */
  public Report run() {
    Path file = settings.output;
    String header = settings.job.header(file);
    FileTime modified = Job.attributes(settings.job.input()).lastModifiedTime();
    long rows = check();
    ScheduledExecutorService timer =
        settings.timer != null
            ? settings.timer
            : Executors.newSingleThreadScheduledExecutor(Slots::daemon);
    try (Journal journal = journal(true);
        Output output = new Output(file, journal, settings.overwrite)) {
      journal.fact("origin", origin());
      Spending spending = new Spending(settings.budget, journal);
      Purchases purchases =
          new Purchases(settings.client, settings.options, journal, spending, brake);
      Sender sender = new Sender(purchases, journal, brake, settings.clock, timer);
      Pass pass = new Pass(journal, sender, origin(), brake, output);
      progress =
          () ->
              new Progress(
                  rows,
                  pass.done.get(),
                  pass.failed.get(),
                  purchases.replies.get(),
                  purchases.tokens.get(),
                  spending.cost(),
                  spending.unconfirmed(),
                  Optional.ofNullable(sender.waitingFor));
      pass.run(settings.concurrency, action -> read(name -> {}, action));
      BasicFileAttributes input = Job.attributes(settings.job.input());
      Stop stop =
          input.isRegularFile() && !input.lastModifiedTime().equals(modified)
              ? new Stop("The input changed during the run. Run again to do what changed.")
              : pass.isWhole() ? null : brake.reason();
      Path written = null;
      try {
        written =
            stop == null || progress().pending() < rows
                ? output.publish(header, stop == null)
                : null;
      } catch (IOException | UncheckedIOException e) {
        stop = stop == null ? Stop.disk(e) : stop;
      }
      return new Report(
          progress(),
          Optional.ofNullable(written),
          Optional.ofNullable(stop).map(Stop::getMessage),
          pass.failures());
    } catch (IOException | UncheckedIOException e) {
      throw new InputException(
          "Cannot write beside "
              + file
              + ": "
              + (e instanceof AccessDeniedException ? "permission denied" : e.getMessage()),
          e);
    } finally {
      if (settings.timer == null) {
        timer.shutdownNow();
      }
    }
  }

  /** Works out what {@link #run} would take, sending and writing nothing. */
  public Forecast dryRun() {
    long rows = check();
    try (Journal journal = journal(false)) {
      DryRun dryRun = new DryRun(settings.client);
      Pass pass = new Pass(journal, dryRun, origin(), brake, null);
      pass.run(Runtime.getRuntime().availableProcessors(), action -> read(name -> {}, action));
      return dryRun.forecast(rows, pass.failed.get());
    } catch (IOException e) {
      throw InputException.unreadable(settings.output, e);
    }
  }

  /** Sends nothing more, and lets {@link #run} return once calls in flight are recorded. */
  public void stop() {
    brake.pull(Stop.interrupted());
  }

  /** The state of the run, from any thread. It has no rows while the input is being checked. */
  public Progress progress() {
    return progress.get();
  }

  /** Reads the whole input before any money is spent, and counts its rows. */
  private long check() {
    Path output = settings.output.toAbsolutePath();
    if (Files.exists(output) && !Files.isRegularFile(output)) {
      throw new InputException(settings.output + " is not a file. Name a file for the output.");
    } else if (!Files.isDirectory(output.resolveSibling("."))) {
      throw new InputException(
          "There is no folder " + output.getParent() + " for the output. Create it first.");
    }
    AtomicLong rows = new AtomicLong();
    read(
        settings.onSkipped,
        row -> {
          rows.incrementAndGet();
          if (settings.budget != Spending.UNLIMITED
              && settings
                  .client
                  .catalog()
                  .find(row.model())
                  .filter(ModelSpec::hasPrice)
                  .isEmpty()) {
            throw new InputException(
                "A budget needs the price of "
                    + row.model()
                    + ". Add it to the model catalogue (prices in --config).");
          }
        });
    if (rows.get() == 0) {
      throw new InputException(
          "There is nothing to do: " + settings.job.input() + " has no rows or text files.");
    }
    return rows.get();
  }

  private void read(Consumer<String> onSkipped, Consumer<Job.Row> action) {
    try (Scan scan = new Scan(settings.job.input(), onSkipped)) {
      settings.job.read(scan, settings.client.catalog(), settings.output, action);
      scan.finish();
    }
  }

  private Journal journal(boolean create) throws IOException {
    Path output = settings.output;
    Path file = Output.journalOf(output, settings.simulated);
    if (Files.exists(output) && Files.isSameFile(output, settings.job.input())) {
      throw new InputException(output + " is the input. Choose another output.");
    } else if (create
        && !settings.overwrite
        && !Files.exists(file)
        && Files.exists(output)
        && Files.size(output) > 0
        && !Output.wasSimulated(output, output)) {
      throw Output.notOurs(output);
    }
    Journal journal = Journal.open(file, create);
    String earlier = journal.fact("origin");
    if (journal.hasUnclaimed()
        && earlier != null
        && !earlier.equals(origin())
        && !settings.overwrite) {
      journal.close();
      throw new InputException(
          file
              + " holds replies from "
              + earlier
              + ", not "
              + origin()
              + ". Choose another output, or buy every row anew with --overwrite.");
    }
    return journal;
  }

  /** The host alone: a server keeps its replies when it moves to another port. */
  private String origin() {
    return settings.simulated
        ? "the simulator"
        : settings.client.baseUrl().replaceFirst("^\\w+://([^/@]*@)?(\\[[^]]*]|[^:/?]*).*", "$2");
  }

  /** Builds a {@link BulkRun}. */
  public static final class Builder {
    private final Sluice client;
    private final Job job;
    private final Path output;
    private int concurrency = 256;
    private long budget = Spending.UNLIMITED;
    private boolean overwrite;
    private boolean simulated;
    private CallOptions options = CallOptions.builder().priority(Priority.LOW).build();
    private Consumer<String> onSkipped = name -> {};
    private InstantSource clock = InstantSource.system();
    private @Nullable ScheduledExecutorService timer;

    private Builder(Sluice client, Job job, Path output) {
      this.client = client;
      this.job = job;
      this.output = output;
    }

    /** Caps calls under way, those that wait or back off included. The default is 256. */
    public Builder concurrency(int calls) {
      if (calls < 1 || calls > 10_000) {
        throw new IllegalArgumentException("concurrency must be from 1 to 10,000, not " + calls);
      }
      concurrency = calls;
      return this;
    }

    /** Caps the US dollars spent on this output over all its runs. The default is no cap. */
    public Builder budget(double dollars) {
      if (!(dollars >= 0 && dollars <= 1e9)) {
        throw new IllegalArgumentException(
            "A budget must be from 0 to a billion dollars, not " + dollars);
      }
      budget = BigDecimal.valueOf(dollars).movePointRight(9).longValue();
      return this;
    }

    /** Allows replacing a file that this job did not write. The journal is still used. */
    public Builder overwrite(boolean overwrite) {
      this.overwrite = overwrite;
      return this;
    }

    /** Marks the client as simulated, which gives its replies a journal of their own. */
    public Builder simulated(boolean simulated) {
      this.simulated = simulated;
      return this;
    }

    /** Sets each call's priority, consumer and the like. The default is LOW priority. */
    public Builder options(CallOptions options) {
      this.options = options;
      return this;
    }

    /** Hears the name of each file that is left out, and why, before anything is sent. */
    public Builder onSkipped(Consumer<String> onSkipped) {
      this.onSkipped = onSkipped;
      return this;
    }

    /** Replaces real time, for tests. Give the client the same. */
    public Builder time(InstantSource clock, ScheduledExecutorService timer) {
      this.clock = clock;
      this.timer = timer;
      return this;
    }

    /** Returns the run, which takes this builder over. */
    public BulkRun build() {
      return new BulkRun(this);
    }
  }
}
