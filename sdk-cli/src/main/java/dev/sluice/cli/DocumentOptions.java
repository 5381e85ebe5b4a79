package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bulk.Documents;
import java.nio.charset.Charset;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How to read documents. */
final class DocumentOptions {
  static final String ENCODING = "Encoding of files with no byte-order mark. Default: UTF-8.";

  @Option(
      names = "--text-column",
      paramLabel = "NAME",
      description = "The column or field with the text. Default: text.")
  String textColumn = "text";

  @Option(
      names = "--id-column",
      paramLabel = "NAME",
      description = "The column or field with ids. Default: id, or else the row's number.")
  @Nullable String idColumn;

  @Option(names = "--encoding", paramLabel = "NAME", description = ENCODING)
  Charset encoding = UTF_8;

  Documents of(Path input) {
    Documents documents = Documents.of(input).textColumn(textColumn).encoding(encoding);
    return idColumn == null ? documents : documents.idColumn(idColumn);
  }
}
