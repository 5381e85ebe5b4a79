/** Immutable JSON, of which every request and reply type is a view. */
@NullMarked
package dev.sluice.json;

import org.jspecify.annotations.NullMarked;
