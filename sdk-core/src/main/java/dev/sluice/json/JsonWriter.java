package dev.sluice.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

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
  /** An object's bytes. */
  static final class Encoded {
    final byte[] bytes;

    /** How many of them are inside string values. */
    private final long escapedBytes;

    private Encoded(byte[] bytes, long escapedBytes) {
      this.bytes = bytes;
      this.escapedBytes = escapedBytes;
    }

    /** The strings' UTF-8 length. Finding the escapes costs far less than encoding them again. */
    long stringBytes() {
      String json = new String(bytes, ISO_8859_1);
      long size = escapedBytes;
      for (int at = json.indexOf('\\'); at >= 0; at = json.indexOf('\\', at + 2)) {
        // Six bytes stand for a control character's one, or for half of a surrogate pair's four.
        size -= json.charAt(at + 1) != 'u' ? 1 : json.charAt(at + 2) == '0' ? 5 : 4;
      }
      return Math.max(0, size);
    }
  }

  private final List<byte[]> pieces = new ArrayList<>();
  private long flushed;
  private long escapedBytes;

  private JsonWriter() {}

  static Encoded encode(JsonObject object) {
    JsonWriter writer = new JsonWriter();
    try (JsonGenerator out = JsonReader.FACTORY.createGenerator(writer)) {
      writer.fields(out, object);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Encoded(writer.joined(), writer.escapedBytes);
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
    escapedBytes += known.escapedBytes;
  }

  private void string(JsonGenerator out, String text) throws IOException {
    var context = out.getOutputContext();
    int punctuation = context.inArray() && context.getEntryCount() == 0 ? 2 : 3;
    long start = flushed + out.getOutputBuffered();
    out.writeString(text);
    escapedBytes += flushed + out.getOutputBuffered() - start - punctuation;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    pieces.add(Arrays.copyOfRange(bytes, offset, offset + length));
    flushed += length;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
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
