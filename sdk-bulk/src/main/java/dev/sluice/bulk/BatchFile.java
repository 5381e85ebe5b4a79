package dev.sluice.bulk;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.errors.ApiException;
import dev.sluice.json.JsonObject;
import dev.sluice.models.ModelCatalog;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Chat and embedding requests in OpenAI's Batch input format, answered in its output format. */
public final class BatchFile extends Job {
  private static final String CHAT = "/chat/completions";
  private static final String EMBEDDINGS = "/embeddings";

  private final Path file;
  private final Charset encoding;

  private BatchFile(Path file, Charset encoding) {
    this.file = file;
    this.encoding = encoding;
  }

  /** Reads UTF-8, unless the file has a byte-order mark that says otherwise. */
  public static BatchFile of(Path file) {
    return of(file, UTF_8);
  }

  /** Reads this encoding, unless the file has a byte-order mark that says otherwise. */
  public static BatchFile of(Path file, Charset encoding) {
    return new BatchFile(file, encoding);
  }

  @Override
  Path input() {
    return file;
  }

  @Override
  String header(Path output) {
    if (Set.of("csv", "tsv").contains(Documents.extension(output))) {
      throw new InputException(
          "The results of a batch are JSON Lines. Give the output a .jsonl name.");
    }
    return "";
  }

  @Override
  void read(Scan scan, ModelCatalog catalog, Path output, Consumer<Row> action) {
    TextFile.jsonLines(
        file,
        encoding,
        scan,
        (line, json) -> {
          String id = json.get("custom_id") instanceof String text ? text : "";
          String url = json.findString("url").orElse("").replaceFirst("^/v1", "");
          JsonObject body =
              json.findObject("body")
                  .orElse(JsonObject.EMPTY)
                  .without("stream")
                  .without("stream_options");
          Call call = new Call("", body, body, url.equals(CHAT), -1);
          if (id.isBlank()) {
            scan.problem(
                line.number(),
                "\"custom_id\" must be a string. Found the fields: "
                    + String.join(", ", json.keys())
                    + ".");
          } else if (!(call.chat() || url.equals(EMBEDDINGS))
              || !json.findString("method").orElse("POST").equalsIgnoreCase("POST")) {
            scan.problem(
                line.number(),
                "\"method\" must be POST, and \"url\" /v1" + CHAT + " or /v1" + EMBEDDINGS + ".");
          } else if (call.model().isBlank()) {
            scan.problem(line.number(), "\"body\" must be an object with a \"model\".");
          } else if (scan.unique(id, line.number())) {
            action.accept(
                new Row(
                    id,
                    id,
                    call.model(),
                    line.length(),
                    calls ->
                        success(line.number(), id, calls.entry(call, entry -> entry.has("body"))),
                    failure -> failure(line.number(), id, failure)));
          }
        });
  }

  private static String success(long number, String id, JsonObject entry) {
    return line(
        number,
        id,
        JsonObject.of(
            "status_code", 200, "request_id", entry.get("request_id"), "body", entry.get("body")),
        null);
  }

  private static String failure(long number, String id, RowFailure failure) {
    JsonObject response = null;
    // An error inside a 200 gets no response, which readers would take for a success.
    if (failure.getCause() instanceof ApiException api && api.status() != 200) {
      JsonObject error =
          JsonObject.of(
              "message",
              api.providerMessage(),
              "type",
              api.type().orElse(null),
              "code",
              api.code().orElse(null));
      response =
          JsonObject.of(
              "status_code",
              api.status(),
              "request_id",
              api.requestId().orElse(""),
              "body",
              JsonObject.of("error", error));
    }
    return line(
        number, id, response, JsonObject.of("code", failure.code, "message", failure.reason()));
  }

  private static String line(
      long number, String id, @Nullable JsonObject response, @Nullable JsonObject error) {
    return JsonObject.of(
            "id", "batch_req_" + number, "custom_id", id, "response", response, "error", error)
        + "\n";
  }
}
