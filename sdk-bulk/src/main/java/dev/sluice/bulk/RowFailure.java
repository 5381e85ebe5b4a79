package dev.sluice.bulk;

import dev.sluice.SluiceException;
import dev.sluice.errors.ApiException;
import dev.sluice.errors.CallException;
import java.util.Locale;

/** Fails one row and no other. */
final class RowFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final String code;
  final boolean tooLarge;

  RowFailure(String code, String message) {
    super(message);
    this.code = code;
    tooLarge = false;
  }

  RowFailure(SluiceException cause, boolean tooLarge) {
    super(cause.getMessage(), cause);
    this.tooLarge = tooLarge;
    String kind =
        tooLarge
            ? "too_large"
            : cause instanceof CallException call
                ? call.kind().name().toLowerCase(Locale.ROOT)
                : "error";
    code = cause instanceof ApiException api ? api.code().orElse(kind) : kind;
  }

  String reason() {
    return String.valueOf(getMessage());
  }
}
