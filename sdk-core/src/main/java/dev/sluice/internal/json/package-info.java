/** The use of Jackson. Not public API. */
@NullMarked
package dev.sluice.internal.json;

import org.jspecify.annotations.NullMarked;
