package dev.sluice.chat;

import dev.sluice.SluiceException;

/** A tool loop stopped before the model gave its answer. */
public final class ToolLoopException extends SluiceException {
  private static final long serialVersionUID = 1L;

  private final transient ToolRun run;

  ToolLoopException(String message, ToolRun run) {
    super(message);
    this.run = run;
  }

  /** The transcript and usage of the rounds that were made. */
  public ToolRun run() {
    return run;
  }
}
