package dev.sluice.yaml;

import dev.sluice.SluiceException;

/** A setting is wrong. The message says where and what to write, and never holds a key. */
public final class ConfigException extends SluiceException {
  private static final long serialVersionUID = 1L;

  /** Creates the error. */
  public ConfigException(String message) {
    super(message);
  }
}
