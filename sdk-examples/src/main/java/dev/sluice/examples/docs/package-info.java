/** The code of the manual, one class a page, so that the build compiles it. */
@NullMarked
package dev.sluice.examples.docs;

import org.jspecify.annotations.NullMarked;
