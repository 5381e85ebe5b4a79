package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sluice.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Recorded provider traffic and OpenAI's schemas. A test that asks for them skips without them. */
public final class Recordings {
  private static List<JsonObject> rows;

  private Recordings() {}

  public static Path file(String name) {
    Path file = Path.of(System.getenv().getOrDefault("SLUICE_REFERENCE_DIR", ""), name);
    assumeTrue(Files.exists(file), "Set SLUICE_REFERENCE_DIR to a folder that holds " + name + ".");
    return file;
  }

  /** The exchanges with "chat", "embeddings", "images" or "models". */
  public static synchronized List<JsonObject> of(String endpoint) throws IOException {
    if (rows == null) {
      rows =
          Files.readAllLines(file("recorded/exchanges.jsonl")).stream()
              .map(JsonObject::parse)
              .toList();
    }
    List<JsonObject> found =
        rows.stream().filter(row -> endpoint.equals(row.get("endpoint"))).toList();
    assertThat(found).isNotEmpty();
    return found;
  }
}
