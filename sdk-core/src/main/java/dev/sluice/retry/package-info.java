/** When a failed attempt is tried again, and when a failing provider is left alone. */
@NullMarked
package dev.sluice.retry;

import org.jspecify.annotations.NullMarked;
