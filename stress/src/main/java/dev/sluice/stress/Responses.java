package dev.sluice.stress;

import dev.sluice.Provider;
import java.time.Instant;
import java.util.List;
import okhttp3.Headers;

/** Reads fuzzed text as parts of a response, so that seeds can be plain text. */
final class Responses {
  static final Instant NOW = Instant.parse("2027-01-01T12:00:00Z");
  private static final List<Provider> PROVIDERS = Provider.all();

  private Responses() {}

  /** The provider that the text starts with, or else any. */
  static Provider provider(String text) {
    return PROVIDERS.stream()
        .filter(provider -> text.startsWith(provider.name()))
        .findFirst()
        .orElse(PROVIDERS.get(text.length() % PROVIDERS.size()));
  }

  /** Those lines that are headers. */
  static Headers headers(String lines) {
    Headers.Builder headers = new Headers.Builder();
    for (String line : lines.lines().toList()) {
      int colon = line.indexOf(':');
      if (colon > 0 && line.chars().limit(colon).allMatch(c -> c > ' ' && c < 127)) {
        headers.addUnsafeNonAscii(line.substring(0, colon), line.substring(colon + 1));
      }
    }
    return headers.build();
  }
}
