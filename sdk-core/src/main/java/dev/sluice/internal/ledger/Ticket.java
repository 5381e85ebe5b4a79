package dev.sluice.internal.ledger;

import org.jspecify.annotations.Nullable;

/** An admitted claim: what it reserved, and where the provider's meters stood at that moment. */
public final class Ticket {
  final Demand demand;
  final Claim claim;

  /** Orders admissions, and finds the slot that holds this one. */
  final long serial;

  /** How many times each amount counts: more than once while a process runs on its local share. */
  final int weight;

  /** What ceilings hold, by measure. */
  final long[] reserved;

  /** What the provider is expected to take, by measure. */
  final long[] charged;

  final Mirror.Mark poolMark;
  final Mirror.@Nullable Mark projectMark;

  Ticket(Demand demand, long serial, Mirror.Mark poolMark, Mirror.@Nullable Mark projectMark) {
    this.demand = demand;
    this.claim = demand.claim;
    this.weight = demand.weight;
    this.reserved = demand.reserved;
    this.charged = demand.charged;
    this.serial = serial;
    this.poolMark = poolMark;
    this.projectMark = projectMark;
  }
}
