package dev.sluice.internal.stream;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.sluice.SluiceException;
import dev.sluice.internal.json.JsonReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** One Jackson parser for all of a stream's events: making one costs as much as using it. */
final class EventParser extends InputStream {
  /** Small values take far more memory than bytes, so an event's size does not bound them. */
  private static final int MAX_TOKENS = 400_000;

  private static final OutputStream DISCARD = OutputStream.nullOutputStream();

  private byte[] event = {};
  private int position;
  private int tokens;
  private @Nullable JsonParser parser;

  /** Starts on an event, and returns the parser just inside its object. */
  JsonParser open(byte[] next) throws IOException {
    event = next;
    position = 0;
    tokens = 0;
    if (parser == null) {
      parser =
          new JsonParserDelegate(JsonReader.FACTORY.createParser(this)) {
            @Override
            public @Nullable JsonToken nextToken() throws IOException {
              if (++tokens > MAX_TOKENS) {
                throw new SluiceException(
                    "A stream event has more than the limit of 400,000 JSON values. Make the call without streaming.");
              }
              return delegate.nextToken();
            }

            @Override
            public @Nullable String nextFieldName() throws IOException {
              return delegate.nextFieldName();
            }
          };
    }
    if (parser.nextToken() != JsonToken.START_OBJECT) {
      throw new ProtocolException("A stream event is not a JSON object");
    }
    return parser;
  }

  /** Checks that nothing but white space follows the event's object. */
  void requireEnd(JsonParser open) throws IOException {
    for (int i = position - open.releaseBuffered(DISCARD); i < event.length; i++) {
      if ((event[i] & 0xff) > ' ') {
        throw new ProtocolException("Text follows the JSON of a stream event");
      }
    }
  }

  /** Hands the parser's buffers back to Jackson for the next stream. */
  void release() throws IOException {
    if (parser != null) {
      parser.close();
    }
  }

  @Override
  public int read(byte[] into, int offset, int length) {
    int count = Math.min(length, event.length - position);
    System.arraycopy(event, position, into, offset, count);
    position += count;
    return count == 0 ? -1 : count;
  }

  @Override
  public int read() {
    return position < event.length ? event[position++] & 0xff : -1;
  }
}
