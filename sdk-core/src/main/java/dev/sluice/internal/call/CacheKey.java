package dev.sluice.internal.call;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.cache.CachePolicy;
import dev.sluice.json.JsonObject;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A cacheable request, and whose it is. Digests keep prompts and keys out of the cache. */
record CacheKey(String request, String owner) {
  /** Fields that store something, look something up, or give an answer that expires. */
  private static final List<String> LIVE_FIELDS =
      List.of(
          "store",
          "web_search_options",
          "search_parameters",
          "enable_search",
          "plugins",
          "data_sources",
          "audio");

  /** Parts of the names of models that search by themselves. */
  private static final List<String> LIVE_MODELS = List.of("search", "sonar", ":online", "compound");

  static boolean isCacheable(JsonObject request, String model, CachePolicy policy) {
    if (policy.maxBytes() == 0
        || !(policy.anyTemperature() || request.findDouble("temperature").orElse(1) == 0)) {
      return false;
    }
    return LIVE_FIELDS.stream()
            .map(request::get)
            .allMatch(value -> value == null || value.equals(false))
        && LIVE_MODELS.stream().noneMatch(model::contains)
        && request.objects("tools").stream()
            .allMatch(tool -> tool.has("function") || tool.has("custom"))
        && request.objects("messages").stream()
            .flatMap(message -> message.objects("content").stream())
            .noneMatch(
                part ->
                    part.findString("image_url", "url")
                        .filter(url -> !url.startsWith("data:"))
                        .isPresent());
  }

  /** Whether every choice ran to its natural end. */
  static boolean isComplete(JsonObject reply) {
    List<JsonObject> choices = reply.objects("choices");
    return !choices.isEmpty()
        && choices.stream()
            .allMatch(
                choice ->
                    switch (choice.findString("finish_reason").orElse("")) {
                      case "stop", "eos", "end_turn", "tool_calls", "function_call" -> true;
                      default -> false;
                    });
  }

  static CacheKey of(Call call) {
    Caller caller = call.caller;
    return new CacheKey(
        ofRequest(call.body),
        digest(
            List.of(
                call.endpoint.name,
                caller.key(),
                caller.gate().organization(),
                caller.project(),
                call.options.consumer(),
                call.options.headers().toString())));
  }

  static String ofRequest(JsonObject request) {
    return digest(request.without("stream").without("stream_options"));
  }

  private static String digest(Object value) {
    try {
      MessageDigest sha = MessageDigest.getInstance("SHA-256");
      add(sha, value, false);
      return HexFormat.of().formatHex(sha.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
  }

  private static void add(MessageDigest sha, @Nullable Object value, boolean keepOrder) {
    if (value instanceof JsonObject object) {
      sha.update((byte) '{');
      for (String key : keepOrder ? object.keys() : new TreeSet<>(object.keys())) {
        add(sha, key, false);
        // A model fills in a schema's properties in their order, so that changes the answer.
        add(sha, object.get(key), !keepOrder && key.equals("properties"));
      }
      sha.update((byte) '}');
    } else if (value instanceof List<?> items) {
      sha.update((byte) '[');
      items.forEach(item -> add(sha, item, false));
      sha.update((byte) ']');
    } else {
      String text =
          value instanceof Number number
              ? new BigDecimal(number.toString()).stripTrailingZeros().toString()
              : String.valueOf(value);
      // The hash code tells apart halves of surrogate pairs, which UTF-8 does not.
      sha.update(
          ByteBuffer.allocate(9)
              .put((byte) (value instanceof String ? 's' : 'v'))
              .putInt(text.length())
              .putInt(text.hashCode())
              .array());
      sha.update(text.getBytes(UTF_8));
    }
  }
}
