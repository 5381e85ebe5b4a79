/** Writes requests and reads errors and limits the way each provider's profile says. */
@NullMarked
package dev.sluice.internal.dialect;

import org.jspecify.annotations.NullMarked;
