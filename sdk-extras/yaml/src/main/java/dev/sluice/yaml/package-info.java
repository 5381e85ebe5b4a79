/** Settings and quotas from a YAML file. */
@NullMarked
package dev.sluice.yaml;

import org.jspecify.annotations.NullMarked;
