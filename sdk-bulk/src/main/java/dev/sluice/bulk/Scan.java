package dev.sluice.bulk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** One pass over the input. What it must remember of every row is on disk, so memory stays flat. */
final class Scan implements AutoCloseable {
  private static final int MAX_PROBLEMS = 10;

  private final Path input;
  private final Consumer<String> onSkipped;
  private final List<String> problems = new ArrayList<>();
  private final Database seen = Database.temporary();

  Scan(Path input, Consumer<String> onSkipped) {
    this.input = input;
    this.onSkipped = onSkipped;
    seen.update("CREATE TABLE seen (name PRIMARY KEY, number INTEGER) WITHOUT ROWID");
    seen.update("BEGIN");
  }

  /** Returns whether the id is new, and otherwise reports it. */
  boolean unique(String id, long line) {
    if (seen.update("INSERT OR IGNORE INTO seen VALUES (?, ?)", id, line) == 1) {
      return true;
    }
    problem(
        line,
        "the id \""
            + id
            + "\" is also on line "
            + seen.query("SELECT number FROM seen WHERE name = ?", id)
            + ". Ids must be unique.");
    return false;
  }

  /** How often this text has occurred so far, this time included. */
  String occurrence(String text) {
    return String.valueOf(
        seen.query(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET number = number + 1 RETURNING number",
            Journal.sha256().digest(text.getBytes(UTF_8))));
  }

  void skipped(String name, String reason) {
    onSkipped.accept(name + " (" + reason + ")");
  }

  void problem(long line, String message) {
    problems.add(input + ", line " + line + ": " + message);
    if (problems.size() == MAX_PROBLEMS) {
      problems.add("Stopped looking after " + MAX_PROBLEMS + " faults.");
      finish();
    }
  }

  /** Throws if any line had a problem. */
  void finish() {
    if (!problems.isEmpty()) {
      throw new InputException(String.join("\n", problems));
    }
  }

  @Override
  public void close() {
    seen.close();
  }
}
