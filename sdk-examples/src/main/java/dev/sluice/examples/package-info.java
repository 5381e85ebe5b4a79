/** Small programs that show the three main uses. */
@NullMarked
package dev.sluice.examples;

import org.jspecify.annotations.NullMarked;
