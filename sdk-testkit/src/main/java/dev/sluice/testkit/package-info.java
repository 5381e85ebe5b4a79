/** A simulated provider and virtual time, for tests that need no key and no network. */
@NullMarked
package dev.sluice.testkit;

import org.jspecify.annotations.NullMarked;
