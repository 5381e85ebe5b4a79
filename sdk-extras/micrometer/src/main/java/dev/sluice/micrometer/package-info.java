/** Metrics and traces through Micrometer. Neither holds a prompt, a reply or a key. */
@NullMarked
package dev.sluice.micrometer;

import org.jspecify.annotations.NullMarked;
