/** Jobs that survive restarts, daily limits and budgets. Start at {@code BulkRun}. */
@NullMarked
package dev.sluice.bulk;

import org.jspecify.annotations.NullMarked;
