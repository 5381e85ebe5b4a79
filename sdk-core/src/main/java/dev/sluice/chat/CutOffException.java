package dev.sluice.chat;

/** A structured answer ran into the output cap before it was whole. */
public final class CutOffException extends StructuredOutputException {
  private static final long serialVersionUID = 1L;

  CutOffException(ChatCompletion reply) {
    super(
        "The answer was cut off at the output cap. Raise maxCompletionTokens, which also covers reasoning, or ask for less.",
        reply);
  }
}
