package dev.sluice.bulk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Documents to read, in a fixed order: a folder of text files, one such file, or the rows of a CSV,
 * TSV or JSON Lines file, as its extension says. Immutable.
 */
public final class Documents {
  private static final Set<String> TEXT =
      Set.of("txt", "text", "md", "markdown", "mdx", "rst", "adoc");

  final Path path;
  private final Charset encoding;
  private final String textColumn;
  private final @Nullable String idColumn;

  private Documents(Path path, Charset encoding, String textColumn, @Nullable String idColumn) {
    this.path = path;
    this.encoding = encoding;
    this.textColumn = textColumn;
    this.idColumn = idColumn;
  }

  /** Reads UTF-8, with the text in the column "text" and ids in the column "id" if there is one. */
  public static Documents of(Path path) {
    return new Documents(path, UTF_8, "text", null);
  }

  /** Sets the encoding of files that have no byte-order mark. */
  public Documents encoding(Charset encoding) {
    return new Documents(path, encoding, textColumn, idColumn);
  }

  /** Names the column or JSON field with the text. Case and surrounding spaces do not matter. */
  public Documents textColumn(String name) {
    return new Documents(path, encoding, name, idColumn);
  }

  /** Names the column or JSON field with the ids, which must be unique. */
  public Documents idColumn(String name) {
    return new Documents(path, encoding, textColumn, name);
  }

  /**
   * Visits each document. {@code skipped} hears of each file that is left out, and why.
   *
   * @throws InputException if the input is malformed
   */
  public void forEach(Consumer<Document> action, Consumer<String> skipped) {
    try (Scan scan = new Scan(path, skipped)) {
      read(scan, action);
      scan.finish();
    }
  }

  void read(Scan scan, Consumer<Document> action) {
    BasicFileAttributes file = Job.attributes(path);
    String extension = extension(path);
    try {
      if (file.isDirectory()) {
        walk(path, "", path.toRealPath(), scan, action);
      } else if (Set.of("csv", "tsv", "tab").contains(extension)) {
        Table.read(path, encoding, textColumn, idColumn, scan, new Cells(scan, action));
      } else if (Set.of("jsonl", "ndjson", "json").contains(extension)) {
        jsonLines(scan, new Cells(scan, action));
      } else if (isText(path)) {
        action.accept(Document.of(path.getFileName().toString(), path, file.size(), encoding));
      } else {
        throw new InputException(
            "Cannot read ."
                + extension
                + " files. Give a folder, or save "
                + path
                + " as .txt, .md, .csv, .tsv or .jsonl.");
      }
    } catch (IOException e) {
      throw InputException.unreadable(path, e);
    }
  }

  private void walk(Path folder, String prefix, Path root, Scan scan, Consumer<Document> action)
      throws IOException {
    List<Path> names;
    try (Stream<Path> list = Files.list(folder)) {
      names = list.map(Path::getFileName).sorted().toList();
    }
    for (Path name : names) {
      Path entry = folder.resolve(name);
      String id = prefix + name;
      try {
        BasicFileAttributes file =
            Files.readAttributes(entry, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        // A link out of the folder could send the provider a file that nobody meant to.
        if (file.isSymbolicLink()
            && Files.isRegularFile(entry)
            && entry.toRealPath().startsWith(root)) {
          file = Files.readAttributes(entry, BasicFileAttributes.class);
        }
        if (name.toString().startsWith(".")) {
          scan.skipped(id, "hidden");
        } else if (file.isDirectory()) {
          walk(entry, id + "/", root, scan, action);
        } else if (file.isSymbolicLink()) {
          scan.skipped(id, "a link to something other than a file in this folder");
        } else if (file.isRegularFile() && isText(entry)) {
          action.accept(Document.of(id, entry, file.size(), encoding));
        } else {
          scan.skipped(id, "not a text or Markdown file");
        }
      } catch (IOException e) {
        action.accept(
            Document.unusable(
                id, String.valueOf(InputException.unreadable(entry, e).getMessage())));
      }
    }
  }

  private void jsonLines(Scan scan, Cells cells) {
    Set<String> others = new LinkedHashSet<>();
    AtomicBoolean found = new AtomicBoolean();
    TextFile.jsonLines(
        path,
        encoding,
        scan,
        (line, json) -> {
          List<String> names = List.copyOf(json.keys());
          int text = Table.column(names, textColumn);
          int id = Table.column(names, idColumn == null ? "id" : idColumn);
          if (text >= 0) {
            found.set(true);
          } else if (others.size() < 100) {
            others.addAll(names);
          }
          Object name = id < 0 ? null : json.get(names.get(id));
          if (id < 0 && idColumn != null) {
            scan.problem(line.number(), Table.missing(idColumn, names, "--id-column"));
          } else if (id >= 0 && !(name instanceof String || name instanceof Number)) {
            scan.problem(line.number(), "the id must be a string or a number.");
          } else {
            cells.accept(
                line.number(),
                name == null ? null : name.toString(),
                text >= 0 && json.get(names.get(text)) instanceof String value ? value : null);
          }
        });
    if (!found.get() && !others.isEmpty()) {
      throw new InputException(
          path + ": " + Table.missing(textColumn, List.copyOf(others), "--text-column"));
    }
  }

  static String extension(Path file) {
    String name = String.valueOf(file.getFileName());
    return name.contains(".")
        ? name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT)
        : "";
  }

  /** README and Apache-2.0 count as having no extension. */
  private static boolean isText(Path file) {
    String extension = extension(file);
    return TEXT.contains(extension) || extension.chars().allMatch(Character::isDigit);
  }

  /** Makes documents of the id and text cells of each row. */
  static final class Cells {
    private final Scan scan;
    private final Consumer<Document> action;
    private long rows;

    Cells(Scan scan, Consumer<Document> action) {
      this.scan = scan;
      this.action = action;
    }

    void accept(long line, @Nullable String idCell, @Nullable String text) {
      rows++;
      String id = idCell == null ? Long.toString(rows) : idCell.strip();
      if (id.isEmpty()) {
        scan.problem(line, "the id is empty.");
      } else if (scan.unique(id, line)) {
        action.accept(
            text == null
                ? Document.unusable(id, "Line " + line + " has no string in its text field.")
                : Document.of(
                    id, idCell == null ? "occurrence " + scan.occurrence(text) : id, text));
      }
    }
  }
}
