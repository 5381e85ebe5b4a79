package dev.sluice.internal.ledger;

import org.jspecify.annotations.Nullable;

/** An admitted claim: what it reserved, and where the provider's meters stood at that moment. */
public final class Ticket {
  final Demand demand;

  /** Orders admissions, and finds the slot that holds this one. */
  final long serial;

  final Mirror.Mark poolMark;
  final Mirror.@Nullable Mark projectMark;

  Ticket(Demand demand, long serial, Mirror.Mark poolMark, Mirror.@Nullable Mark projectMark) {
    this.demand = demand;
    this.serial = serial;
    this.poolMark = poolMark;
    this.projectMark = projectMark;
  }
}
