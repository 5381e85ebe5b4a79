/** Times Sluice beside other Java clients. docs/performance.md gives the method. */
@NullMarked
package dev.sluice.benchmarks;

import org.jspecify.annotations.NullMarked;
