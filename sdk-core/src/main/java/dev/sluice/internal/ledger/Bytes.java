package dev.sluice.internal.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.quota.Window;
import java.nio.ByteBuffer;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.Arrays;

/** The parts of the stored form: zigzag varints, doubles and UTF-8 text. */
final class Bytes {
  private Bytes() {}

  static final class Writer {
    private ByteBuffer buffer = ByteBuffer.allocate(4096);

    Writer numbers(long... values) {
      makeRoom(10 * values.length);
      for (long value : values) {
        long rest = (value << 1) ^ (value >> 63);
        for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
          buffer.put((byte) (rest | 0x80));
        }
        buffer.put((byte) rest);
      }
      return this;
    }

    Writer reals(double... values) {
      for (double value : values) {
        // Reversed, the zero bytes of round numbers cost nothing.
        numbers(Long.reverseBytes(Double.doubleToLongBits(value)));
      }
      return this;
    }

    Writer text(String text) {
      byte[] utf8 = text.getBytes(UTF_8);
      numbers(utf8.length).makeRoom(utf8.length);
      buffer.put(utf8);
      return this;
    }

    Writer name(Enum<?> constant) {
      return text(constant.name());
    }

    Writer window(Window window) {
      return name(window.kind())
          .numbers(window.millis(), window.resetTime().toNanoOfDay())
          .text(window.zone().getId());
    }

    private void makeRoom(int size) {
      if (buffer.remaining() < size) {
        buffer = ByteBuffer.allocate(2 * buffer.capacity() + size).put(buffer.flip());
      }
    }

    byte[] toByteArray() {
      return Arrays.copyOf(buffer.array(), buffer.position());
    }
  }

  static final class Reader {
    private final ByteBuffer buffer;

    Reader(byte[] bytes) {
      buffer = ByteBuffer.wrap(bytes);
    }

    long number() {
      long value = 0;
      for (int shift = 0; ; shift += 7) {
        byte next = buffer.get();
        value |= (next & 0x7fL) << shift;
        if (next >= 0) {
          return (value >>> 1) ^ -(value & 1);
        }
      }
    }

    double real() {
      return Double.longBitsToDouble(Long.reverseBytes(number()));
    }

    String text() {
      int length = Math.toIntExact(number());
      String text = new String(buffer.array(), buffer.position(), length, UTF_8);
      buffer.position(buffer.position() + length);
      return text;
    }

    Window window() {
      return new Window(
          Window.Kind.valueOf(text()),
          number(),
          LocalTime.ofNanoOfDay(number()),
          ZoneId.of(text()));
    }
  }
}
