/** Fuzzers for Sluice's parsers, and a soak of the whole client. */
@NullMarked
package dev.sluice.stress;

import org.jspecify.annotations.NullMarked;
