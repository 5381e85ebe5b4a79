package dev.sluice.errors;

/** The key is missing, wrong or not allowed to do this. Never retried. */
public final class AuthenticationException extends ApiException {
  private static final long serialVersionUID = 1L;

  AuthenticationException(String message, Details details) {
    super(ErrorKind.AUTHENTICATION, message, details);
  }
}
