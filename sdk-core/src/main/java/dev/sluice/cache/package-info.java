/** The cache of chat replies. */
@NullMarked
package dev.sluice.cache;

import org.jspecify.annotations.NullMarked;
