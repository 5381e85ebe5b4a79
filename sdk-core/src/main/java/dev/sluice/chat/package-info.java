/** Chat completions: requests, replies, streams, tools and structured output. */
@NullMarked
package dev.sluice.chat;

import org.jspecify.annotations.NullMarked;
