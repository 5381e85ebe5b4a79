/** One HTTP request and its response, on OkHttp, with nothing resent, redirected or queued. */
@NullMarked
package dev.sluice.internal.http;

import org.jspecify.annotations.NullMarked;
