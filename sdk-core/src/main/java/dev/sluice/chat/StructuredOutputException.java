package dev.sluice.chat;

import dev.sluice.SluiceException;

/** A reply arrived, and was paid for, but does not hold the record that was asked for. */
public class StructuredOutputException extends SluiceException {
  private static final long serialVersionUID = 1L;

  private final transient ChatCompletion reply;

  StructuredOutputException(String message, ChatCompletion reply) {
    super(message);
    this.reply = reply;
  }

  /** The reply, with its text and usage. */
  public ChatCompletion reply() {
    return reply;
  }
}
