/**
 * Waiting for quota: the local queue, and the transactions that run it against a stored ledger.
 *
 * <p>Lock order: a gate's round lock, the store, the gate's queue lock, a book's lock. Futures are
 * completed, and other gates are woken, with none of them held.
 */
@NullMarked
package dev.sluice.internal.admission;

import org.jspecify.annotations.NullMarked;
