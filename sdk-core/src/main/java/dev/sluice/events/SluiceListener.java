package dev.sluice.events;

/**
 * Hears of a client's calls, on whichever thread they happen. It must be quick and thread-safe.
 * Whatever it throws is logged and does not affect the call.
 */
@FunctionalInterface
public interface SluiceListener {
  /** Handles one event. */
  void onEvent(SluiceEvent event);
}
