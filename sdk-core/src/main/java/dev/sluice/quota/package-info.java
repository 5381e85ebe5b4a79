/** Limits, budgets and priorities, and the view of how much of them is used. */
@NullMarked
package dev.sluice.quota;

import org.jspecify.annotations.NullMarked;
