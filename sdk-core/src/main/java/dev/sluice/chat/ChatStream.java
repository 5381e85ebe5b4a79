package dev.sluice.chat;

import dev.sluice.errors.CallCancelledException;
import dev.sluice.errors.IncompleteStreamException;

/**
 * A reply as it is generated. Iterating continues from the last chunk read, and never ends early in
 * silence: a stream that is cut short throws {@link IncompleteStreamException}.
 */
public interface ChatStream extends Iterable<ChatChunk>, AutoCloseable {
  /** Reads whatever is left, and returns the whole reply. */
  ChatCompletion completion();

  /**
   * Cancels the call if it is not complete, and frees its quota. Any thread may close; a reader
   * then gets a {@link CallCancelledException}.
   */
  @Override
  void close();
}
