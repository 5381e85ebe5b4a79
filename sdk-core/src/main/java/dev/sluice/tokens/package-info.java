/** Token estimates for requests, and helpers to count and split text. */
@NullMarked
package dev.sluice.tokens;

import org.jspecify.annotations.NullMarked;
