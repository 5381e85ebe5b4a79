/** The client, its settings and the root of its errors. Start at {@code Sluice}. */
@NullMarked
package dev.sluice;

import org.jspecify.annotations.NullMarked;
