package dev.sluice.stress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.Provider;
import dev.sluice.errors.ApiException;
import dev.sluice.internal.dialect.Errors;
import dev.sluice.internal.dialect.Throttle;
import java.time.Duration;
import java.util.List;

/**
 * Headers, a blank line and an error's body, in which {@code @} stands for the key. Reading it
 * never fails, and gives single lines that lack the key.
 */
public final class ErrorsFuzzer {
  private static final int[] STATUSES = {200, 307, 400, 401, 402, 403, 408, 413, 429, 500, 503};
  private static final List<String> KEYS =
      List.of("sk-proj-Zq81mXw04LbT7vRk2Yh", "Qx7/Vb+9Lm2=Tz4&Kp0%Hd8\"Wn\\3 J", "9f31c07be4");

  private ErrorsFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String key = KEYS.get(input.length % KEYS.size());
    String text = new String(input, UTF_8).replace("@", key);
    int blank = Math.max(0, text.indexOf("\n\n"));
    Provider provider = Responses.provider(text);
    ApiException error =
        Errors.parse(
            provider,
            STATUSES[Math.floorMod(text.hashCode(), STATUSES.length)],
            Responses.headers(text.substring(0, blank)),
            text.substring(blank),
            key,
            Responses.NOW);
    for (String shown :
        List.of(
            error.toString(),
            error.body(),
            error.providerMessage(),
            error.code().orElse(""),
            error.type().orElse(""),
            error.requestId().orElse(""),
            Throttle.of(provider, error, Responses.NOW).toString())) {
      if (shown.contains(key)) {
        throw new AssertionError("The key shows: " + shown);
      }
      if (shown.length() > 16_000 || shown.chars().anyMatch(Character::isISOControl)) {
        throw new AssertionError("Not one bounded line: " + shown);
      }
    }
    if (error.retryAfter().orElse(Duration.ZERO).toMillis() < 0) {
      throw new AssertionError("A negative wait: " + error.retryAfter());
    }
  }
}
