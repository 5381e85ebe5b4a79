/** The ways in which a call fails, and which of them are worth another attempt. */
@NullMarked
package dev.sluice.errors;

import org.jspecify.annotations.NullMarked;
