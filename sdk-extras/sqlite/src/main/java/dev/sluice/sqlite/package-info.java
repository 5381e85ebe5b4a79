/** A quota store for the processes of one machine. */
@NullMarked
package dev.sluice.sqlite;

import org.jspecify.annotations.NullMarked;
