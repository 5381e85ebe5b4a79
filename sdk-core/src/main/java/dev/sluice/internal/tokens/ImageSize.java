package dev.sluice.internal.tokens;

import java.util.Base64;

/** An image's size in pixels, read from the first bytes of a PNG, JPEG, GIF or WebP data URL. */
record ImageSize(int width, int height) {
  /** Stands for an image that is not in the request, or cannot be read. */
  private static final ImageSize UNKNOWN = new ImageSize(1024, 1024);

  static ImageSize of(String url) {
    if (!url.startsWith("data:")) {
      return UNKNOWN;
    }
    try {
      ImageSize size = read(new Bytes(url, url.indexOf(',') + 1));
      return size.shortSide() > 0 ? size : UNKNOWN;
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      return UNKNOWN; // The provider is the judge of a broken image.
    }
  }

  private static ImageSize read(Bytes file) {
    return switch (file.big(0, 2)) {
      case 0x8950 -> new ImageSize(file.big(16, 4), file.big(20, 4));
      case 0x4749 -> new ImageSize(file.little(6, 2), file.little(8, 2));
      case 0xffd8 -> jpeg(file);
      case 0x5249 -> webp(file);
      default -> UNKNOWN;
    };
  }

  private static ImageSize jpeg(Bytes file) {
    for (int at = 2; file.big(at, 1) == 0xff; at += 2 + file.big(at + 2, 2)) {
      int marker = file.big(at + 1, 1);
      if (marker >= 0xc0 && marker <= 0xc3) {
        return new ImageSize(file.big(at + 7, 2), file.big(at + 5, 2));
      }
    }
    return UNKNOWN;
  }

  private static ImageSize webp(Bytes file) {
    return switch (file.big(15, 1)) {
      case 'X' -> new ImageSize(file.little(24, 3) + 1, file.little(27, 3) + 1);
      case 'L' ->
          new ImageSize((file.little(21, 4) & 0x3fff) + 1, (file.little(21, 4) >> 14 & 0x3fff) + 1);
      default -> new ImageSize(file.little(26, 2) & 0x3fff, file.little(28, 2) & 0x3fff);
    };
  }

  int longSide() {
    return Math.max(width, height);
  }

  int shortSide() {
    return Math.min(width, height);
  }

  /** Scales down, never up. */
  ImageSize shrink(double scale) {
    return scale >= 1
        ? this
        : new ImageSize(
            (int) Math.max(1, Math.round(width * scale)),
            (int) Math.max(1, Math.round(height * scale)));
  }

  /** How many squares with this side cover the image. */
  long squares(int side) {
    return ((width - 1L) / side + 1) * ((height - 1L) / side + 1);
  }

  /** Reads numbers out of base64 text without decoding the rest of it. */
  private record Bytes(String text, int start) {
    int big(int offset, int length) {
      int value = 0;
      for (int i = offset; i < offset + length; i++) {
        int group = start + i / 3 * 4;
        value =
            value << 8
                | (Base64.getDecoder().decode(text.substring(group, group + 4))[i % 3] & 0xff);
      }
      return value;
    }

    int little(int offset, int length) {
      return Integer.reverseBytes(big(offset, length)) >>> (32 - 8 * length);
    }
  }
}
