package dev.sluice.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.internal.json.JsonReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Encodes one object as UTF-8, splicing in the bytes of parts that were encoded before. */
final class JsonWriter extends OutputStream {
  /** An object's bytes, and how many UTF-8 bytes its string values have before escaping. */
  static final class Encoded {
    final byte[] bytes;
    final long stringBytes;

    private Encoded(byte[] bytes, long stringBytes) {
      this.bytes = bytes;
      this.stringBytes = stringBytes;
    }
  }

  private final List<byte[]> pieces = new ArrayList<>();
  private long stringBytes;

  private JsonWriter() {}

  static Encoded encode(JsonObject object) {
    JsonWriter writer = new JsonWriter();
    try (JsonGenerator out = JsonReader.FACTORY.createGenerator(writer)) {
      writer.fields(out, object);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Encoded(writer.joined(), writer.stringBytes);
  }

  private void fields(JsonGenerator out, JsonObject object) throws IOException {
    out.writeStartObject();
    for (var field : object.asMap().entrySet()) {
      out.writeFieldName(field.getKey());
      value(out, field.getValue());
    }
    out.writeEndObject();
  }

  private void value(JsonGenerator out, @Nullable Object value) throws IOException {
    if (value instanceof String text) {
      string(out, text);
    } else if (value instanceof JsonObject object) {
      object(out, object);
    } else if (value instanceof List<?> items) {
      out.writeStartArray();
      for (Object item : items) {
        value(out, item);
      }
      out.writeEndArray();
    } else if (value instanceof Long number) {
      out.writeNumber(number);
    } else if (value instanceof Double number) {
      out.writeNumber(number);
    } else if (value instanceof BigDecimal number) {
      out.writeNumber(number);
    } else if (value instanceof BigInteger number) {
      out.writeNumber(number);
    } else if (value instanceof Boolean flag) {
      out.writeBoolean(flag);
    } else {
      out.writeNull();
    }
  }

  private void object(JsonGenerator out, JsonObject object) throws IOException {
    Encoded known = object.encodedIfKnown();
    if (known == null) {
      fields(out, object);
      return;
    }
    out.writeRawValue(""); // Writes the comma or colon that is due.
    out.flush();
    pieces.add(known.bytes);
    stringBytes += known.stringBytes;
  }

  private void string(JsonGenerator out, String text) throws IOException {
    byte[] utf8 = text.getBytes(UTF_8);
    stringBytes += utf8.length;
    if (hasLoneSurrogate(text)) {
      out.writeString(text); // Escapes the half character, which getBytes turned into '?'.
    } else {
      out.writeUTF8String(utf8, 0, utf8.length);
    }
  }

  private static boolean hasLoneSurrogate(String text) {
    // Constant time for Latin-1 text, which cannot hold a surrogate.
    if (text.codePointCount(0, text.length()) == text.length()) {
      for (int i = 0; i < text.length(); i++) {
        if (Character.isSurrogate(text.charAt(i))) {
          return true;
        }
      }
      return false;
    }
    return !UTF_8.newEncoder().canEncode(text);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    pieces.add(Arrays.copyOfRange(bytes, offset, offset + length));
  }

  @Override
  public void write(int b) {
    pieces.add(new byte[] {(byte) b});
  }

  private byte[] joined() {
    if (pieces.size() == 1) {
      return pieces.get(0);
    }
    int size = 0;
    for (byte[] piece : pieces) {
      size = Math.addExact(size, piece.length);
    }
    byte[] all = new byte[size];
    int at = 0;
    for (byte[] piece : pieces) {
      System.arraycopy(piece, 0, all, at, piece.length);
      at += piece.length;
    }
    return all;
  }
}
