/** A quota store for a fleet, on Redis or Valkey. */
@NullMarked
package dev.sluice.redis;

import org.jspecify.annotations.NullMarked;
