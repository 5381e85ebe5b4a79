/**
 * The quota arithmetic. Nothing here reads a clock, takes a lock or does I/O: a state, a command
 * and a time always give the same new state and decision, in whichever store the state is kept.
 */
@NullMarked
package dev.sluice.internal.ledger;

import org.jspecify.annotations.NullMarked;
