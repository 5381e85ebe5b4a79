package dev.sluice.bulk;

import dev.sluice.json.JsonObject;
import dev.sluice.models.ModelCatalog;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.QuoteMode;
import org.jspecify.annotations.Nullable;

/**
 * A summary of each document, as JSON Lines or, if the output's name ends so, CSV or TSV.
 *
 * <p>A document that is too long for the model or for a token limit is split, and the summaries of
 * its pieces are merged. A summary that was cut off or refused fails its row.
 */
public final class Summaries extends Job {
  private final Builder settings;

  private Summaries(Builder settings) {
    this.settings = settings;
  }

  /** Starts with summaries of about 100 words. */
  public static Builder builder(Documents documents, String model) {
    return new Builder(documents, model);
  }

  @Override
  Path input() {
    return settings.documents.path;
  }

  @Override
  String header(Path output) {
    CSVFormat table = table(output);
    return table == null ? "" : table.format("id", "summary", "error") + "\r\n";
  }

  @Override
  void read(Scan scan, ModelCatalog catalog, Path output, Consumer<Row> action) {
    Summarizer summarizer = new Summarizer(settings, catalog);
    CSVFormat table = table(output);
    settings.documents.read(
        scan,
        document ->
            action.accept(
                new Row(
                    document.id,
                    document.identity,
                    settings.model,
                    document.weight(summarizer.room),
                    calls -> line(table, document.id, summarizer.summarize(document, calls), null),
                    failure -> line(table, document.id, "", failure.reason()))));
  }

  private static @Nullable CSVFormat table(Path output) {
    return switch (Documents.extension(output)) {
      case "csv" -> CSVFormat.RFC4180;
      case "tsv" -> CSVFormat.RFC4180.builder().setDelimiter('\t').get();
      default -> null;
    };
  }

  private String line(
      @Nullable CSVFormat table, String id, String summary, @Nullable String error) {
    if (table != null) {
      return quoted(table).format(asText(id), asText(summary), error == null ? null : asText(error))
          + "\r\n";
    }
    return (error == null
            ? JsonObject.of("id", id, "summary", summary, "model", settings.model)
            : JsonObject.of("id", id, "error", error))
        + "\n";
  }

  /** Where spreadsheets split at semicolons, an unquoted cell could start a formula midway. */
  private static CSVFormat quoted(CSVFormat table) {
    return table.builder().setQuoteMode(QuoteMode.ALL_NON_NULL).get();
  }

  /** An apostrophe keeps a spreadsheet from running the cell as a formula. */
  private static String asText(String cell) {
    String start = cell.stripLeading();
    return !start.isEmpty() && "=+-@＝＋－＠".indexOf(start.charAt(0)) >= 0 ? "'" + cell : cell;
  }

  /** Builds {@link Summaries}. Changing the model, instructions or words redoes every summary. */
  public static final class Builder {
    final Documents documents;
    final String model;
    String instructions = "Summarize the text that the user sends, in its own language.";
    int words = 100;
    int maxOutputTokens;
    int contextWindow;
    boolean retryFailed;

    private Builder(Documents documents, String model) {
      this.documents = documents;
      this.model = model;
    }

    /** Replaces the default request for a summary. The length is asked for separately. */
    public Builder instructions(String instructions) {
      this.instructions = instructions;
      return this;
    }

    /** Asks for at most this many words. The default is 100. */
    public Builder words(int words) {
      this.words = inRange("words", words, 100_000);
      return this;
    }

    /**
     * Caps each reply, reasoning included. The default is 200 plus three a word. Raising it redoes
     * only the summaries that were cut off.
     */
    public Builder maxOutputTokens(int tokens) {
      maxOutputTokens = inRange("maxOutputTokens", tokens, 1_000_000);
      return this;
    }

    /**
     * Sets the model's context window. The default is the catalogue's, or else 4,096, since some
     * servers cut a longer prompt without saying so.
     */
    public Builder contextWindow(int tokens) {
      contextWindow = inRange("contextWindow", tokens, 100_000_000);
      return this;
    }

    /**
     * Buys again the summaries that were cut off, refused or empty. By default they stay failed.
     */
    public Builder retryFailed(boolean retry) {
      retryFailed = retry;
      return this;
    }

    private static int inRange(String name, int value, int most) {
      if (value < 1 || value > most) {
        throw new IllegalArgumentException(name + " must be from 1 to " + most + ", not " + value);
      }
      return value;
    }

    public Summaries build() {
      Builder copy =
          new Builder(documents, model)
              .instructions(instructions)
              .words(words)
              .retryFailed(retryFailed);
      copy.maxOutputTokens = maxOutputTokens == 0 ? 200 + 3 * words : maxOutputTokens;
      copy.contextWindow = contextWindow;
      return new Summaries(copy);
    }
  }
}
