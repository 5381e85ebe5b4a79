package dev.sluice.bulk;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.jspecify.annotations.Nullable;

/**
 * Reads CSV and TSV. The header is the first row that, with some separator, names the text column.
 */
final class Table {
  private static final int TITLE_ROWS = 30;

  private final Path file;
  private final Charset encoding;

  private record Header(CSVFormat format, long line, List<String> names) {}

  private interface Visitor {
    /** Returns whether to go on. */
    boolean visit(long line, List<String> cells);
  }

  private Table(Path file, Charset encoding) {
    this.file = file;
    this.encoding = encoding;
  }

  static void read(
      Path file,
      Charset encoding,
      String textColumn,
      @Nullable String idColumn,
      Scan scan,
      Documents.Cells rows)
      throws IOException {
    Table table = new Table(file, encoding);
    Header header = table.header(textColumn);
    List<String> names = header.names;
    int text = column(names, textColumn);
    int id = column(names, idColumn == null ? "id" : idColumn);
    if (id < 0 && idColumn != null) {
      throw new InputException(file + ": " + missing(idColumn, names, "--id-column"));
    }
    if (column(names.subList(text + 1, names.size()), names.get(text)) >= 0) {
      throw new InputException(file + " has two columns named \"" + textColumn + "\". Rename one.");
    }
    CSVFormat format = header.format;
    // Spreadsheets quote in tab-separated files. Most other programs leave quotes as they come.
    if (format.getDelimiterString().equals("\t") && table.rows(format, (line, cells) -> true) > 0) {
      format = format.builder().setQuote(null).get();
    }
    long broken =
        table.rows(
            format,
            (line, cells) -> {
              int width = width(cells);
              if (line <= header.line || width == 0 || cells.equals(names)) {
                return true;
              }
              if (width > names.size() || cells.size() <= Math.max(text, id)) {
                scan.problem(
                    line,
                    "the header has "
                        + names.size()
                        + " cells, but this row has "
                        + cells.size()
                        + ". Remove it if it is no data. Put quotes around text that holds a separator or a line break.");
              } else {
                rows.accept(line, id < 0 ? null : cells.get(id), cells.get(text));
              }
              return true;
            });
    if (broken > 0) {
      scan.problem(
          broken,
          "a quoted cell is never closed, or text follows its closing quote. Double each quote inside a cell.");
    }
  }

  private Header header(String textColumn) throws IOException {
    List<Header> candidates = new ArrayList<>();
    for (char separator :
        (Documents.extension(file).equals("csv") ? ",;\t|" : "\t,;|").toCharArray()) {
      CSVFormat format =
          CSVFormat.RFC4180
              .builder()
              .setDelimiter(separator)
              .setIgnoreSurroundingSpaces(true)
              .get();
      rows(
          format,
          (line, cells) -> {
            boolean found = column(cells, textColumn) >= 0;
            // Data rows are not kept: they can be large.
            if (width(cells) > 0
                && (found || cells.stream().allMatch(cell -> cell.length() <= 100))) {
              candidates.add(new Header(format, line, cells));
            }
            return !found && line < TITLE_ROWS;
          });
    }
    Comparator<Header> widest = Comparator.comparingInt(header -> -width(header.names));
    return candidates.stream()
        .filter(header -> column(header.names, textColumn) >= 0)
        .min(Comparator.comparingLong(Header::line).thenComparing(widest))
        .orElseThrow(
            () ->
                new InputException(
                    file
                        + ": "
                        + candidates.stream()
                            .min(
                                Comparator.<Header, Boolean>comparing(
                                        header -> width(header.names) < 2)
                                    .thenComparingLong(Header::line)
                                    .thenComparing(widest))
                            .map(header -> missing(textColumn, header.names, "--text-column"))
                            .orElse(
                                "there is no header row with a column \"" + textColumn + "\".")));
  }

  /** Returns the line of the row at which quoting went wrong, or 0. */
  private long rows(CSVFormat format, Visitor visitor) throws IOException {
    long line = 1;
    try (TextFile text = new TextFile(file, encoding);
        CSVParser parser = format.parse(text)) {
      for (Iterator<CSVRecord> rows = parser.iterator(); ; text.startLine(line)) {
        CSVRecord row;
        try {
          row = rows.hasNext() ? rows.next() : null;
        } catch (UncheckedIOException e) {
          if (e.getCause() instanceof CSVException) {
            return line;
          }
          throw e.getCause();
        }
        if (row == null || !visitor.visit(line, row.toList())) {
          return 0;
        }
        line = parser.getCurrentLineNumber() + 1;
      }
    }
  }

  /** The number of cells up to the last that is not blank. */
  private static int width(List<String> cells) {
    int width = cells.size();
    while (width > 0 && cells.get(width - 1).isBlank()) {
      width--;
    }
    return width;
  }

  /** The index of a name, or -1. An exact match comes before one in another case. */
  static int column(List<String> names, String wanted) {
    int found = names.indexOf(wanted);
    for (int i = 0; found < 0 && i < names.size(); i++) {
      found = names.get(i).replace('\u00a0', ' ').strip().equalsIgnoreCase(wanted.strip()) ? i : -1;
    }
    return found;
  }

  static String missing(String wanted, List<String> names, String option) {
    return "there is no column \""
        + wanted
        + "\". Found: "
        + String.join(", ", names)
        + ". Choose one with "
        + option
        + ".";
  }
}
