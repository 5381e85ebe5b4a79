/**
 * The one call path. {@code Pipeline} orders its stages; each serves every route and call style.
 */
@NullMarked
package dev.sluice.internal.call;

import org.jspecify.annotations.NullMarked;
