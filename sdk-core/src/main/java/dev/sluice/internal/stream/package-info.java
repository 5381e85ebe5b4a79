/** Reads and assembles streamed replies. Not public API. */
@NullMarked
package dev.sluice.internal.stream;

import org.jspecify.annotations.NullMarked;
