package dev.sluice.embeddings;

import dev.sluice.CallOptions;
import java.util.concurrent.CompletableFuture;

/**
 * Embeddings. A list beyond the API's limits goes as several requests, one after another, and comes
 * back as one result in the same order.
 */
public interface Embeddings {
  /** Sends the request on this thread and returns the vectors. */
  EmbeddingResult create(EmbeddingRequest request, CallOptions options);

  /** Sends the request with default options. */
  default EmbeddingResult create(EmbeddingRequest request) {
    return create(request, CallOptions.DEFAULT);
  }

  /** Sends the request. Cancelling the future cancels it. */
  CompletableFuture<EmbeddingResult> createAsync(EmbeddingRequest request, CallOptions options);

  /** Sends the request asynchronously with default options. */
  default CompletableFuture<EmbeddingResult> createAsync(EmbeddingRequest request) {
    return createAsync(request, CallOptions.DEFAULT);
  }
}
