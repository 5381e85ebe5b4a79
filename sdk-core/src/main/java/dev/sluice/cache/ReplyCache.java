package dev.sluice.cache;

import dev.sluice.chat.ChatRequest;

/** A client's cache. */
public interface ReplyCache {
  /** Hits, misses and savings so far. */
  CacheStats stats();

  /** Forgets the reply to this request, under every key and consumer. */
  void invalidate(ChatRequest request);

  /** Forgets every reply. */
  void invalidateAll();
}
