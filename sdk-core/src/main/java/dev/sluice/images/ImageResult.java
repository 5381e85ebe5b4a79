package dev.sluice.images;

import dev.sluice.ReplyInfo;
import dev.sluice.chat.Usage;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Generated images. */
public final class ImageResult extends JsonView {
  private final ReplyInfo info;

  private ImageResult(JsonObject json, ReplyInfo info) {
    super(json);
    this.info = info;
  }

  /** Views JSON as a reply. */
  public static ImageResult from(JsonObject json, ReplyInfo info) {
    return new ImageResult(json, info);
  }

  /** How the reply came about. */
  public ReplyInfo info() {
    return info;
  }

  /** The images. */
  public List<Image> images() {
    return json().objects("data", Image::new);
  }

  /** The tokens that the server counted; empty for a model that is priced by the image. */
  public Optional<Usage> usage() {
    return Usage.of(json());
  }

  /** When the images were made, in seconds since 1970. */
  public OptionalLong created() {
    return json().findLong("created");
  }

  /** The size that was used. */
  public Optional<String> size() {
    return json().findString("size");
  }

  /** The quality that was used. */
  public Optional<String> quality() {
    return json().findString("quality");
  }

  /** The background that was used. */
  public Optional<String> background() {
    return json().findString("background");
  }

  /** The file format that was used. */
  public Optional<String> outputFormat() {
    return json().findString("output_format");
  }

  /** One image, given as bytes or as an address. */
  public static final class Image extends JsonView {
    private Image(JsonObject json) {
      super(json);
    }

    /** The image file, if the reply holds it. */
    public Optional<byte[]> bytes() {
      return json().findString("b64_json").map(Base64.getMimeDecoder()::decode);
    }

    /** Where the image can be fetched for a while. Sluice does not fetch it. */
    public Optional<String> url() {
      return json().findString("url");
    }

    /** The prompt as the model rewrote it. */
    public Optional<String> revisedPrompt() {
      return json().findString("revised_prompt");
    }
  }
}
