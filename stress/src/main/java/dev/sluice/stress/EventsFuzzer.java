package dev.sluice.stress;

import java.io.IOException;

/** Any bytes as an event stream. How they are cut into packets must make no difference. */
public final class EventsFuzzer {
  private EventsFuzzer() {}

  public static void fuzzerTestOneInput(byte[] body) throws IOException {
    var atOnce = Streams.read(body, Integer.MAX_VALUE);
    var inPackets = Streams.read(body, 1 + body.length % 13);
    if (!atOnce.equals(inPackets)) {
      throw new AssertionError("At once: " + atOnce + "; in packets: " + inPackets);
    }
  }
}
