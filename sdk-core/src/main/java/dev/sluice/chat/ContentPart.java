package dev.sluice.chat;

import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.Base64;

/** A piece of a message: text, an image, audio or a file. */
public final class ContentPart extends JsonView {
  private ContentPart(JsonObject json) {
    super(json);
  }

  /** Views JSON as a part. */
  public static ContentPart from(JsonObject json) {
    return new ContentPart(json);
  }

  /** Text. */
  public static ContentPart text(String text) {
    return of("text", text);
  }

  /** An image that the provider fetches, or a {@code data:} URL. */
  public static ContentPart image(String url) {
    return of("image_url", JsonObject.of("url", url));
  }

  /** An image sent in the request, with a media type such as "image/png". */
  public static ContentPart image(byte[] data, String mediaType) {
    return image(dataUrl(data, mediaType));
  }

  /** Sound in a format such as "wav" or "mp3". */
  public static ContentPart audio(byte[] data, String format) {
    return of(
        "input_audio",
        JsonObject.of("data", Base64.getEncoder().encodeToString(data), "format", format));
  }

  /** A file sent in the request, with a media type such as "application/pdf". */
  public static ContentPart file(String filename, byte[] data, String mediaType) {
    return of("file", JsonObject.of("filename", filename, "file_data", dataUrl(data, mediaType)));
  }

  /** A file that the provider already holds. */
  public static ContentPart file(String fileId) {
    return of("file", JsonObject.of("file_id", fileId));
  }

  private static ContentPart of(String type, Object value) {
    return from(JsonObject.of("type", type, type, value));
  }

  private static String dataUrl(byte[] data, String mediaType) {
    return "data:" + mediaType + ";base64," + Base64.getEncoder().encodeToString(data);
  }

  /** A copy of an image, to be seen in "low", "high" or "auto" detail. */
  public ContentPart withDetail(String detail) {
    JsonObject image =
        json()
            .findObject("image_url")
            .orElseThrow(() -> new IllegalStateException("Only an image has a detail."));
    return from(json().with("image_url", image.with("detail", detail)));
  }

  /** A copy that ends a prefix which the provider should cache. */
  public ContentPart withCacheBreakpoint() {
    return from(json().with("prompt_cache_breakpoint", JsonObject.of("mode", "explicit")));
  }

  /** The kind of part, such as "text" or "image_url". */
  public String type() {
    return json().findString("type").orElse("");
  }
}
