package dev.sluice.errors;

/** The request exceeds the model's context, a size limit or a whole rate limit. Never retried. */
public final class RequestTooLargeException extends ApiException {
  private static final long serialVersionUID = 1L;

  RequestTooLargeException(String message, Details details) {
    super(ErrorKind.TOO_LARGE, message, details);
  }
}
