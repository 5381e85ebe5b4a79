/** Models: those that an endpoint lists, and their prices and limits. */
@NullMarked
package dev.sluice.models;

import org.jspecify.annotations.NullMarked;
