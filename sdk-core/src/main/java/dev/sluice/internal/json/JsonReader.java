package dev.sluice.internal.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.io.NumberOutput;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns Jackson's tokens into plain Java values, without loading databind. */
public final class JsonReader {
  /** The deepest nesting that is read or built, which keeps recursion off the stack's end. */
  public static final int MAX_DEPTH = 256;

  /** Strings have no limit here, since images travel in them; bodies are limited as a whole. */
  public static final JsonFactory FACTORY =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_DEPTH)
                  .maxStringLength(Integer.MAX_VALUE)
                  .build())
          .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
          .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER) // Java 17 writes 2e23 inexactly.
          .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
          .build();

  /** A double holds 15 digits exactly, and the text of a fraction has one other character. */
  private static final int EXACT_DOUBLE_LENGTH = 16;

  private JsonReader() {}

  /** Reads the value at the current token; {@code wrap} gets each object's fields, in order. */
  public static @Nullable Object value(
      JsonParser parser, Function<Map<String, @Nullable Object>, Object> wrap) throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (String key; (key = parser.nextFieldName()) != null; ) {
          parser.nextToken();
          fields.put(key, value(parser, wrap));
        }
        yield wrap.apply(fields);
      }
      case START_ARRAY -> {
        List<@Nullable Object> items = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          items.add(value(parser, wrap));
        }
        yield Collections.unmodifiableList(items);
      }
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT ->
          parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER
              ? parser.getBigIntegerValue()
              : Long.valueOf(parser.getLongValue());
      case VALUE_NUMBER_FLOAT -> fraction(parser);
      case VALUE_TRUE -> true;
      case VALUE_FALSE -> false;
      default -> null;
    };
  }

  private static Number fraction(JsonParser parser) throws IOException {
    String text = parser.getText();
    try {
      double value = parser.getDoubleValue();
      boolean inRange =
          value == 0
              ? text.indexOf('e') < 0 && text.indexOf('E') < 0
              : Double.isFinite(value) && Math.abs(value) >= Double.MIN_NORMAL;
      // Embeddings are millions of numbers, most of them doubles written out in full.
      if (inRange
          && (text.length() <= EXACT_DOUBLE_LENGTH
              || text.equals(NumberOutput.toString(value, true)))) {
        return value;
      }
      return new BigDecimal(text);
    } catch (NumberFormatException e) {
      throw new JsonParseException(parser, "A number's exponent is out of range", e);
    }
  }

  /** Says what is wrong with some JSON and where, without quoting it: it may hold a secret. */
  public static String describe(IOException failure) {
    if (!(failure instanceof JsonProcessingException e)) {
      return "the bytes are not UTF-8 text";
    }
    String message = e.getOriginalMessage();
    String what = message.startsWith("Unrecognized token") ? "Unquoted text" : message;
    var at = e.getLocation();
    return at == null ? what : what + " at line " + at.getLineNr() + ", column " + at.getColumnNr();
  }
}
