package dev.sluice.chat;

import dev.sluice.CallOptions;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/**
 * Chat completions. Every form passes the same cache, quota and retries, and fails with a {@link
 * SluiceException}.
 */
public interface Chat {
  /** Sends the request on this thread and returns the reply. An interrupt cancels the call. */
  ChatCompletion create(ChatRequest request, CallOptions options);

  /** Sends the request with default options. */
  default ChatCompletion create(ChatRequest request) {
    return create(request, CallOptions.DEFAULT);
  }

  /** Sends the request. It holds no thread while it waits, and cancelling the future cancels it. */
  CompletableFuture<ChatCompletion> createAsync(ChatRequest request, CallOptions options);

  /** Sends the request asynchronously with default options. */
  default CompletableFuture<ChatCompletion> createAsync(ChatRequest request) {
    return createAsync(request, CallOptions.DEFAULT);
  }

  /** Opens a stream, returning once the provider has accepted the request. Close it. */
  ChatStream stream(ChatRequest request, CallOptions options);

  /** Opens a stream with default options. */
  default ChatStream stream(ChatRequest request) {
    return stream(request, CallOptions.DEFAULT);
  }

  /**
   * Returns a publisher that makes one call for each subscriber, on its first request. It reads
   * from the socket only as fast as chunks are requested.
   */
  Flow.Publisher<ChatChunk> publish(ChatRequest request, CallOptions options);

  /** Returns a publisher with default options. */
  default Flow.Publisher<ChatChunk> publish(ChatRequest request) {
    return publish(request, CallOptions.DEFAULT);
  }
}
