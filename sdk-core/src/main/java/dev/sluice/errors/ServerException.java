package dev.sluice.errors;

/** The provider failed or is overloaded. A later attempt may succeed. */
public final class ServerException extends ApiException {
  private static final long serialVersionUID = 1L;

  ServerException(ErrorKind kind, String message, Details details) {
    super(kind, message, details);
  }
}
