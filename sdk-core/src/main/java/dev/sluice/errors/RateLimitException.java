package dev.sluice.errors;

/** The provider throttled the call. Waiting will clear it. */
public final class RateLimitException extends ApiException {
  private static final long serialVersionUID = 1L;

  RateLimitException(String message, Details details) {
    super(ErrorKind.THROTTLED, message, details);
  }
}
