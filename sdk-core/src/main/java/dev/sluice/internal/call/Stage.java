package dev.sluice.internal.call;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** One step of the call path. It fails its future instead of throwing. */
interface Stage {
  CompletableFuture<Exchange> run(Call call);

  /** The error itself, out of the wrapper that a future puts around it. */
  static Throwable unwrap(Throwable failure) {
    return failure instanceof CompletionException && failure.getCause() != null
        ? failure.getCause()
        : failure;
  }

  /** The result of a blocking call, which is done by the time its future is returned. */
  static <T> T result(CompletableFuture<T> done) {
    try {
      return done.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
