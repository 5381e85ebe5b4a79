package dev.sluice.errors;

/** The provider refuses the request as written, or redirects it. Never retried. */
public final class InvalidRequestException extends ApiException {
  private static final long serialVersionUID = 1L;

  InvalidRequestException(String message, Details details) {
    super(ErrorKind.INVALID_REQUEST, message, details);
  }
}
