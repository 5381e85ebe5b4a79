package dev.sluice.quota;

import dev.sluice.CallOptions;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A client's quota: what is left of it, and permits for calls made through another SDK. */
public interface Quota {
  /** The state of each organization that this client was given or has called. */
  List<QuotaSnapshot> snapshot();

  /** The state of every organization in the client's store, whoever uses it. */
  List<QuotaSnapshot> snapshotOfStore();

  /** Forgets every learned limit and pause in the client's store. Use and spending stay counted. */
  void forgetLearnedLimits();

  /**
   * Waits, as a call would, until there is room for one request of this size.
   *
   * @throws QuotaExceededException if there is none within the wait
   */
  Permit acquire(String model, long promptTokens, long maxOutputTokens, CallOptions options);

  /** Acquires with default options. */
  default Permit acquire(String model, long promptTokens, long maxOutputTokens) {
    return acquire(model, promptTokens, maxOutputTokens, CallOptions.DEFAULT);
  }

  /** Acquires without holding a thread. Cancelling the future leaves the queue. */
  CompletableFuture<Permit> acquireAsync(
      String model, long promptTokens, long maxOutputTokens, CallOptions options);
}
