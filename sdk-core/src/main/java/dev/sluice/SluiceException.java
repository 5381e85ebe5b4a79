package dev.sluice;

import org.jspecify.annotations.Nullable;

/** The root of every error that Sluice raises. Its message never holds a key. */
public class SluiceException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Creates an error with no underlying cause. */
  public SluiceException(String message) {
    super(message);
  }

  /** Creates an error that {@code cause} led to. */
  public SluiceException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
