/** Sluice in a Spring Boot application. */
@NullMarked
package dev.sluice.spring;

import org.jspecify.annotations.NullMarked;
