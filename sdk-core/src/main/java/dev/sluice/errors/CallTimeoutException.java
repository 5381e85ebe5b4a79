package dev.sluice.errors;

/** A call, one attempt or an idle stream ran out of time. The message names the setting. */
public final class CallTimeoutException extends CallException {
  private static final long serialVersionUID = 1L;

  /** Creates the error. */
  public CallTimeoutException(String message) {
    super(ErrorKind.TIMEOUT, message, null, null);
  }
}
