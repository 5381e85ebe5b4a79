/** What a client tells its listeners. No event holds a key, a prompt or the text of a reply. */
@NullMarked
package dev.sluice.events;

import org.jspecify.annotations.NullMarked;
