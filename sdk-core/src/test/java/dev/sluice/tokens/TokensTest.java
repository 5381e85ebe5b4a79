package dev.sluice.tokens;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TokensTest {
  private static final String MODEL = "gpt-4o";
  private static final Encoding WHOLE =
      Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);

  private static String jumble(Random random, int parts) {
    String[] bits = {
      "word", " ", " ", "The", ".", "\n", "\n\n", "\r\n", "  ", "水流", "。", "😀", "'s", "/", "123",
      "é", "e\u0301", "\t", ",", "\u00a0", "ไม้"
    };
    StringBuilder text = new StringBuilder();
    random.ints(parts, 0, bits.length).forEach(i -> text.append(bits[i]));
    return text.toString();
  }

  private static List<String> split(String text, int max) {
    List<String> pieces = Tokens.split(MODEL, text, max);
    assertThat(String.join("", pieces)).isEqualTo(text);
    for (String piece : pieces) {
      assertThat(WHOLE.countTokensOrdinary(piece)).isBetween(1, max);
      assertThat(Character.isLowSurrogate(piece.charAt(0))).isFalse();
    }
    return pieces;
  }

  @Test
  void countsInTheModelsVocabulary() {
    assertThat(Tokens.count("gpt-4", "お誕生日おめでとう")).isEqualTo(9);
    for (String model :
        List.of("gpt-4o", "gpt-4.1", "gpt-5", "o3", "openai/gpt-4o", "unknown", "")) {
      assertThat(Tokens.count(model, "お誕生日おめでとう")).isEqualTo(8);
    }
  }

  @Test
  void anyTextCanBeCounted() {
    for (String model : List.of("gpt-4", MODEL)) {
      assertThat(Tokens.count(model, "<|endoftext|> \ud83d")).isGreaterThan(2);
    }
  }

  @Test
  void aLongTextCountsAsIfTokenizedWhole() {
    String text = jumble(new Random(1), 100_000);
    assertThat(Tokens.count(MODEL, text)).isEqualTo(WHOLE.countTokensOrdinary(text));
  }

  @Test
  void noPieceIsTooLargeWhateverTheText() {
    for (String text :
        List.of(
            ". ".repeat(5000),
            "水流过闸门".repeat(1000),
            "😀🌊".repeat(1000),
            "a".repeat(20_000),
            " ".repeat(30_000),
            "e" + "\u0301".repeat(1000))) {
      assertThat(split(text, 200))
          .hasSizeLessThanOrEqualTo(2 + (int) Tokens.count(MODEL, text) / 100);
    }
    Random random = new Random(2);
    for (int round = 0; round < 200; round++) {
      split(jumble(random, 400), 4 + random.nextInt(60));
    }
  }

  @Test
  void prefersParagraphsThenSentences() {
    String sentence = "The water runs through the gate.";
    String paragraph = (sentence + " ").repeat(4) + sentence + "\n\n";
    assertThat(split(paragraph.repeat(5), 50)).containsOnly(paragraph);
    assertThat(split((" " + sentence).repeat(50), 40)).allMatch(piece -> piece.endsWith("gate."));
    assertThat(split("水流过了闸门。".repeat(100), 40)).allMatch(piece -> piece.endsWith("。"));
  }

  @Test
  void joinedEmojiAndFlagsStayWhole() {
    for (String character : List.of("👩‍👩‍👧", "🇳🇱", "e\u0301")) {
      assertThat(split(character.repeat(200), 31))
          .allMatch(piece -> piece.replace(character, "").isEmpty());
    }
  }

  @Test
  void shortTextsNeedNoCount() {
    assertThat(Tokens.certainlyFits("水水", 6)).isTrue();
    assertThat(Tokens.certainlyFits("水水", 5)).isFalse();
    assertThat(Tokens.split(MODEL, "", 10)).isEmpty();
    assertThatThrownBy(() -> Tokens.split(MODEL, "text", 3)).hasMessageContaining("at least 4");
  }
}
