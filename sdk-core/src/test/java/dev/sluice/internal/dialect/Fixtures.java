package dev.sluice.internal.dialect;

import dev.sluice.Provider;
import dev.sluice.errors.ApiException;
import java.time.Instant;
import okhttp3.Headers;

final class Fixtures {
  /** Four in the morning in California. */
  static final Instant NOW = Instant.parse("2027-01-15T12:00:00Z");

  private Fixtures() {}

  /** Reads "name=value; name=value", in which a leading "~" stands for "x-ratelimit-". */
  static Headers headers(String text) {
    Headers.Builder headers = new Headers.Builder();
    for (String header : text == null ? new String[0] : text.split("; ", -1)) {
      String[] parts = header.replace("~", "x-ratelimit-").split("=", 2);
      headers.addUnsafeNonAscii(parts[0], parts[1]);
    }
    return headers.build();
  }

  /** Parses an error whose JSON is written with single quotes. */
  static ApiException error(String provider, int status, String headers, String body) {
    String json = body == null ? "" : body.replace('\'', '"');
    return Errors.parse(Provider.named(provider), status, headers(headers), json, "", NOW);
  }

  static String geminiQuota(String quotaId, int value) {
    return """
    [{'error':{'code':429,'status':'RESOURCE_EXHAUSTED','message':'You exceeded your current quota',
    'details':[{'violations':[{'quotaId':'%s','quotaValue':'%d'}]},{'retryDelay':'50s'}]}}]"""
        .formatted(quotaId, value);
  }

  static String show(Reading reading) {
    return (reading.project() ? "project " : "")
        + "%s %d of %d per %d"
            .formatted(reading.unit(), reading.remaining(), reading.limit(), reading.windowMillis())
        + (reading.resetsInMillis() > 0 ? " until " + reading.resetsInMillis() : "");
  }
}
