package dev.sluice.errors;

import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A failed attempt to get a reply from a provider. */
public class CallException extends SluiceException {
  private static final long serialVersionUID = 1L;

  private final ErrorKind kind;
  private final @Nullable Duration retryAfter;

  /** Creates an error; {@code retryAfter} is null where no wait is known. */
  public CallException(
      ErrorKind kind, String message, @Nullable Duration retryAfter, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
    this.retryAfter = retryAfter;
  }

  /** Why the attempt failed. */
  public ErrorKind kind() {
    return kind;
  }

  /** Whether another attempt may be made: the kind allows it and the provider did not forbid it. */
  public boolean retryable() {
    return kind.retryable();
  }

  /** The least time to wait before another attempt, where one is known. */
  public Optional<Duration> retryAfter() {
    return Optional.ofNullable(retryAfter);
  }
}
