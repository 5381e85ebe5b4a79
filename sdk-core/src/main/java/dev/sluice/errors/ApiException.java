package dev.sluice.errors;

import java.io.Serializable;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The provider answered with an error. Every text here is bounded in length and free of the key.
 */
public abstract class ApiException extends CallException {
  private static final long serialVersionUID = 1L;

  /**
   * What the provider's answer held.
   *
   * @param retryForbidden whether it said {@code x-should-retry: false}
   */
  public record Details(
      int status,
      @Nullable String code,
      @Nullable String type,
      @Nullable String requestId,
      String providerMessage,
      String body,
      @Nullable Duration retryAfter,
      boolean retryForbidden)
      implements Serializable {}

  private final Details details;

  ApiException(ErrorKind kind, String message, Details details) {
    super(kind, message, details.retryAfter(), null);
    this.details = details;
  }

  /** Creates the subclass that stands for {@code kind}. */
  public static ApiException of(ErrorKind kind, String message, Details details) {
    return switch (kind) {
      case THROTTLED -> new RateLimitException(message, details);
      case AUTHENTICATION -> new AuthenticationException(message, details);
      case BILLING -> new BillingException(message, details);
      case TOO_LARGE -> new RequestTooLargeException(message, details);
      case INVALID_REQUEST -> new InvalidRequestException(message, details);
      case SERVER, CONNECTION, TIMEOUT, BUSY, CIRCUIT_OPEN ->
          new ServerException(kind, message, details);
    };
  }

  @Override
  public boolean retryable() {
    return super.retryable() && !details.retryForbidden();
  }

  /** The HTTP status. It is 200 for an error inside a reply or a stream. */
  public int status() {
    return details.status();
  }

  /** The provider's error code; a numeric one is given as text. */
  public Optional<String> code() {
    return Optional.ofNullable(details.code());
  }

  /** The provider's error type. */
  public Optional<String> type() {
    return Optional.ofNullable(details.type());
  }

  /** The provider's id for the request, which its support will ask for. */
  public Optional<String> requestId() {
    return Optional.ofNullable(details.requestId());
  }

  /** The provider's own words, on one line of at most 1,000 characters; empty if it gave none. */
  public String providerMessage() {
    return details.providerMessage();
  }

  /** The body of the answer, on one line of at most 16,000 characters. */
  public String body() {
    return details.body();
  }
}
