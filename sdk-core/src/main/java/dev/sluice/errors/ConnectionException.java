package dev.sluice.errors;

import org.jspecify.annotations.Nullable;

/** The connection could not be made, or broke before the reply was whole. */
public final class ConnectionException extends CallException {
  private static final long serialVersionUID = 1L;

  private final boolean mayHaveBeenSent;

  /** Creates the error. */
  public ConnectionException(String message, boolean mayHaveBeenSent, @Nullable Throwable cause) {
    super(ErrorKind.CONNECTION, message, null, cause);
    this.mayHaveBeenSent = mayHaveBeenSent;
  }

  /** Whether the provider may have seen the request, and so may have billed it. */
  public boolean mayHaveBeenSent() {
    return mayHaveBeenSent;
  }
}
