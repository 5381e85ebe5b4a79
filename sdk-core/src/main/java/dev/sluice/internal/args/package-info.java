/** Checks on what users pass to builders. */
@NullMarked
package dev.sluice.internal.args;

import org.jspecify.annotations.NullMarked;
