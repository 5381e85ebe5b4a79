package dev.sluice.quota;

/** Who goes first when calls wait for quota. Lower priorities still advance, more slowly. */
public enum Priority {
  HIGH,
  NORMAL,
  LOW
}
