package dev.sluice.bulk;

import dev.sluice.SluiceException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** The input, the output or a setting cannot be used as it is. The message says what to change. */
public final class InputException extends SluiceException {
  private static final long serialVersionUID = 1L;

  InputException(String message) {
    super(message);
  }

  InputException(String message, Throwable cause) {
    super(message, cause);
  }

  static InputException unreadable(Path file, IOException cause) {
    String reason =
        cause instanceof AccessDeniedException
            ? "permission denied"
            : cause instanceof NoSuchFileException
                ? "there is no such file or folder"
                : cause.getMessage();
    return new InputException("Cannot read " + file + ": " + reason + ".", cause);
  }
}
