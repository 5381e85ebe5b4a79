package dev.sluice.bulk;

import dev.sluice.json.JsonObject;
import java.security.MessageDigest;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** One row's way to the provider, through the journal. */
final class Calls {
  /** Gets a reply that the journal lacks, and records it under {@code key}. */
  interface Source {
    JsonObject buy(byte[] key, Call call);

    void record(byte[] key, JsonObject entry);
  }

  private final String scope;
  private final Journal journal;
  private final Source source;
  private final Slots slots;

  Calls(String scope, Journal journal, Source source, Slots slots) {
    this.scope = scope;
    this.journal = journal;
    this.source = source;
    this.slots = slots;
  }

  /**
   * Returns the journal's entry for a call, buying the reply first if there is none or it is not
   * {@code usable}. A reply's entry has its "body", its "request_id" and the "cap" it was given.
   */
  JsonObject entry(Call call, Predicate<JsonObject> usable) {
    byte[] key = key(call);
    JsonObject recorded = journal.find(key);
    return recorded != null && usable.test(recorded) ? recorded : source.buy(key, call);
  }

  /** Makes {@code entry} what later runs get for this call. */
  void record(Call call, JsonObject entry) {
    source.record(key(call), entry);
  }

  /** Does part of this row's work in another slot if one is free, and otherwise here and now. */
  CompletableFuture<String> fork(long weight, Supplier<String> work) {
    CompletableFuture<String> result = new CompletableFuture<>();
    Runnable task =
        () -> {
          try {
            result.complete(work.get());
          } catch (RuntimeException | Error e) {
            result.completeExceptionally(e);
          }
        };
    if (!slots.tryRun(weight, task)) {
      task.run();
    }
    return result;
  }

  private byte[] key(Call call) {
    MessageDigest digest = Journal.sha256();
    digest.update(JsonObject.of("row", scope, "call", call.label(), "chat", call.chat()).toBytes());
    return digest.digest(call.content().toBytes());
  }
}
