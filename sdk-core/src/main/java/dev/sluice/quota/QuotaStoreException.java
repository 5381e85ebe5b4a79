package dev.sluice.quota;

import dev.sluice.SluiceException;
import org.jspecify.annotations.Nullable;

/** The shared quota store was down or unreadable, so nothing was sent. */
public final class QuotaStoreException extends SluiceException {
  private static final long serialVersionUID = 1L;

  /** Creates the error; the message names the store. */
  public QuotaStoreException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
