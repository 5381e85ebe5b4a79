package dev.sluice.internal.tokens;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingRegistry;
import com.knuddels.jtokkit.api.EncodingType;

/** A tokenizer, which is loaded when it first counts. */
public enum Vocabulary {
  CL100K,
  O200K;

  /**
   * Text is tokenized in slices, since one long run of letters takes memory many times its size.
   */
  static final int SLICE = 1 << 15;

  private static final class Lazy {
    static final EncodingRegistry REGISTRY = Encodings.newLazyEncodingRegistry();
  }

  /** The model's vocabulary; the newest one for a model that is not OpenAI's. */
  public static Vocabulary of(String model) {
    return Family.of(model).vocabulary();
  }

  Encoding encoding() {
    return Lazy.REGISTRY.getEncoding(
        this == CL100K ? EncodingType.CL100K_BASE : EncodingType.O200K_BASE);
  }

  /** Counts tokens. Markers such as {@code <|endoftext|>} are ordinary text. */
  public long count(String text) {
    long tokens = 0;
    for (int start = 0, end; start < text.length(); start = end) {
      end = sliceEnd(text, start, SLICE);
      tokens += encoding().countTokensOrdinary(slice(text, start, end));
    }
    return tokens;
  }

  /** Part of a text, with any half character as '?', since the tokenizer rejects those. */
  static String slice(String text, int start, int end) {
    return new String(text.substring(start, end).getBytes(UTF_8), UTF_8);
  }

  /** Ends a slice after {@code length} to twice as many characters, at a seam if there is one. */
  static int sliceEnd(String text, int start, int length) {
    if (text.length() - start <= 2 * length) {
      return text.length();
    }
    int end = start + length;
    while (end < start + 2 * length && !isSeam(text, end)) {
      end++;
    }
    return Character.isSurrogatePair(text.charAt(end - 1), text.charAt(end)) ? end + 1 : end;
  }

  /** Whether no token can span a position, so that the counts of both sides add up exactly. */
  static boolean isSeam(String text, int at) {
    if (at == text.length()) {
      return true;
    }
    char before = text.charAt(at - 1);
    char after = text.charAt(at);
    if (before == '\n') {
      return Character.isLetterOrDigit(after);
    }
    if (after == ' ') {
      return before > ' ' && before != '\u0085' && !Character.isSpaceChar(before);
    }
    return Character.isLetter(before)
        && after != '\''
        && (after == '\n' || Character.getType(after) == Character.OTHER_PUNCTUATION);
  }
}
