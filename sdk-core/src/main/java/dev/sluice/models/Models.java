package dev.sluice.models;

import dev.sluice.CallOptions;

/** The provider's models. */
public interface Models {
  /** Lists the models that the key can use. */
  ModelList list(CallOptions options);

  /** Lists them with default options. */
  default ModelList list() {
    return list(CallOptions.DEFAULT);
  }
}
