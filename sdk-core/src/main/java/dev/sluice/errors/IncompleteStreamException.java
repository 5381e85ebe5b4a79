package dev.sluice.errors;

import dev.sluice.SluiceException;

/** A stream failed after it had delivered output, so it was not retried. The cause says why. */
public final class IncompleteStreamException extends SluiceException {
  private static final long serialVersionUID = 1L;

  private final String partialText;

  /** Creates the error. */
  public IncompleteStreamException(String partialText, SluiceException cause) {
    super(
        "The stream stopped after "
            + partialText.length()
            + " characters, before the answer was whole. "
            + cause.getMessage(),
        cause);
    this.partialText = partialText;
  }

  /** The text that had arrived. */
  public String partialText() {
    return partialText;
  }
}
