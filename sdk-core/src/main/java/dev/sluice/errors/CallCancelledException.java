package dev.sluice.errors;

import dev.sluice.SluiceException;

/** The call was cancelled, its thread was interrupted, or its stream or client was closed. */
public final class CallCancelledException extends SluiceException {
  private static final long serialVersionUID = 1L;

  /** Creates the error. */
  public CallCancelledException(String message) {
    super(message);
  }
}
