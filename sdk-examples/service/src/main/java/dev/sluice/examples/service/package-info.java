/** A service that streams chat to tenants while a background job shares the quota. */
@NullMarked
package dev.sluice.examples.service;

import org.jspecify.annotations.NullMarked;
