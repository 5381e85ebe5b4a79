package dev.sluice.images;

import dev.sluice.CallOptions;
import java.util.concurrent.CompletableFuture;

/** Image generation. Each image counts towards IPM. */
public interface Images {
  /** Sends the request on this thread and returns the images. */
  ImageResult generate(ImageRequest request, CallOptions options);

  /** Sends the request with default options. */
  default ImageResult generate(ImageRequest request) {
    return generate(request, CallOptions.DEFAULT);
  }

  /** Sends the request. Cancelling the future cancels it. */
  CompletableFuture<ImageResult> generateAsync(ImageRequest request, CallOptions options);

  /** Sends the request asynchronously with default options. */
  default CompletableFuture<ImageResult> generateAsync(ImageRequest request) {
    return generateAsync(request, CallOptions.DEFAULT);
  }
}
