package dev.sluice.errors;

/** Why an attempt failed, in the same terms for every provider. */
public enum ErrorKind {
  /** A rate limit that waiting will clear. */
  THROTTLED(true),
  /** The provider failed or is overloaded: a 5xx, 408 or 409. */
  SERVER(true),
  /** The connection could not be made, or broke. */
  CONNECTION(true),
  /** The attempt ran out of time. */
  TIMEOUT(true),
  /** The retry policy's own predicate rejected a reply. */
  BUSY(true),
  /** The circuit breaker is open, so nothing was sent. */
  CIRCUIT_OPEN(true),
  /** The key is missing, wrong or not allowed to do this. */
  AUTHENTICATION(false),
  /** The account is out of credit or has reached a spending cap. */
  BILLING(false),
  /** The request exceeds the model's context or a whole rate limit. */
  TOO_LARGE(false),
  /** The provider refuses the request as it is written. */
  INVALID_REQUEST(false);

  private final boolean retryable;

  ErrorKind(boolean retryable) {
    this.retryable = retryable;
  }

  /** Whether the same request can succeed later. */
  public boolean retryable() {
    return retryable;
  }
}
