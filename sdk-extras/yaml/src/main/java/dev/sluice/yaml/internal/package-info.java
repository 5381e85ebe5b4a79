/** The one definition of the settings, which serves the YAML file and Spring's properties. */
@NullMarked
package dev.sluice.yaml.internal;

import org.jspecify.annotations.NullMarked;
