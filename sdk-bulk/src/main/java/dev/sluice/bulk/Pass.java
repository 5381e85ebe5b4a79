package dev.sluice.bulk;

import dev.sluice.SluiceException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes every row of a job through the journal and a source of replies, and keeps the score. */
final class Pass {
  private static final int FAILURES_KEPT = 5;

  final AtomicLong done = new AtomicLong();
  final AtomicLong failed = new AtomicLong();
  private final List<String> failures = new ArrayList<>();
  private final AtomicReference<@Nullable Throwable> bug = new AtomicReference<>();
  private final Journal journal;
  private final Calls.Source source;
  private final String origin;
  private final Brake brake;
  private final @Nullable Output output;
  private int rows;
  private boolean readAll;

  /** {@code origin} names who answers, so that no other's replies are ever reused. */
  Pass(Journal journal, Calls.Source source, String origin, Brake brake, @Nullable Output output) {
    this.journal = journal;
    this.source = source;
    this.origin = origin;
    this.brake = brake;
    this.output = output;
  }

  /** Returns when every call that was started has ended, however the pass ends. */
  void run(int concurrency, Consumer<Consumer<Job.Row>> reader) {
    try (Slots slots = new Slots(concurrency, brake)) {
      reader.accept(
          row -> {
            // After a stop, rows are still gathered for as long as the journal may have them.
            if (!journal.hasUnclaimed()) {
              brake.check();
            }
            int position = rows++;
            slots.run(row.weight(), () -> work(position, row, slots));
          });
      readAll = true;
    } catch (Stop stop) {
      // The brake has the reason.
    }
    Throwable thrown = bug.get();
    if (thrown instanceof SluiceException clear) {
      throw clear;
    } else if (thrown != null) {
      throw new SluiceException("The run failed, and its journal is whole: " + thrown, thrown);
    }
  }

  /** Whether every row is done or has failed. */
  boolean isWhole() {
    return readAll && done.get() + failed.get() == rows;
  }

  private void work(int position, Job.Row row, Slots slots) {
    try {
      try {
        put(
            position,
            row.answer().apply(new Calls(origin + " " + row.identity(), journal, source, slots)));
        done.incrementAndGet();
      } catch (RowFailure failure) {
        put(position, row.failure().apply(failure));
        fail(row.id() + ": " + failure.reason());
      }
    } catch (Stop stop) {
      // The row stays pending.
    } catch (IOException | UncheckedIOException e) {
      brake.pull(Stop.disk(e));
    } catch (RuntimeException | Error e) {
      bug.compareAndSet(null, e);
      brake.pull(new Stop(e.toString()));
    }
  }

  private void put(int position, String line) throws IOException {
    if (output != null) {
      output.put(position, line);
    }
  }

  private synchronized void fail(String reason) {
    if (failed.incrementAndGet() <= FAILURES_KEPT) {
      failures.add(reason);
    }
  }

  synchronized List<String> failures() {
    return List.copyOf(failures);
  }
}
