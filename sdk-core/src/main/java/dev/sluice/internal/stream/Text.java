package dev.sluice.internal.stream;

import java.util.ArrayList;
import java.util.List;

/** A growing string, kept in blocks so that a long one never needs twice its size to grow. */
final class Text {
  private static final int BLOCK = 1 << 16;

  private final List<String> full = new ArrayList<>();
  private StringBuilder last;

  Text(String start) {
    last = new StringBuilder(start);
  }

  void append(String piece) {
    if (last.length() >= BLOCK && !piece.isEmpty()) {
      full.add(last.toString());
      last = new StringBuilder();
    }
    last.append(piece);
  }

  /** Whether this is the same short text. */
  boolean is(String text) {
    return full.isEmpty() && text.contentEquals(last);
  }

  boolean endsWith(char c) {
    return !last.isEmpty() && last.charAt(last.length() - 1) == c;
  }

  @Override
  public String toString() {
    List<String> blocks = new ArrayList<>(full);
    blocks.add(last.toString());
    return String.join("", blocks);
  }
}
