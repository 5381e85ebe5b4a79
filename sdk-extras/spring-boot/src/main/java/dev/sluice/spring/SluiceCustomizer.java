package dev.sluice.spring;

import dev.sluice.Sluice;

/** A bean that changes the client's builder after the properties have been applied. */
@FunctionalInterface
public interface SluiceCustomizer {
  /** Sets what properties cannot, such as a token supplier or an HTTP client. */
  void customize(Sluice.Builder builder);
}
