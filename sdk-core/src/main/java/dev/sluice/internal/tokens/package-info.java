/** What requests weigh. Not public API. */
@NullMarked
package dev.sluice.internal.tokens;

import org.jspecify.annotations.NullMarked;
