package dev.sluice.bulk;

import dev.sluice.models.ModelCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.function.Consumer;
import java.util.function.Function;

/** What a {@link BulkRun} does: {@link Summaries} or a {@link BatchFile}. */
public abstract sealed class Job permits Summaries, BatchFile {
  Job() {}

  abstract Path input();

  /** What stands above the first row of this output. */
  abstract String header(Path output);

  /** Reads the rows in order, and reports those that are malformed to {@code scan}. */
  abstract void read(Scan scan, ModelCatalog catalog, Path output, Consumer<Row> action);

  /**
   * One unit of work, which becomes one line of output.
   *
   * @param identity what the journal knows it by, beside the content of its calls
   * @param weight about how many characters it holds in memory
   * @param answer makes the calls and returns the line; throws {@link RowFailure} or {@link Stop}
   */
  record Row(
      String id,
      String identity,
      String model,
      long weight,
      Function<Calls, String> answer,
      Function<RowFailure, String> failure) {}

  /** Input is read twice, first to check it, so a pipe or a device will not do. */
  static BasicFileAttributes attributes(Path input) {
    try {
      BasicFileAttributes attributes = Files.readAttributes(input, BasicFileAttributes.class);
      if (attributes.isOther()) {
        throw new InputException(
            input + " is a pipe or a device. Save its content to a file first.");
      }
      return attributes;
    } catch (IOException e) {
      throw InputException.unreadable(input, e);
    }
  }
}
