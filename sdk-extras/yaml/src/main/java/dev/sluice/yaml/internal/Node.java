package dev.sluice.yaml.internal;

import dev.sluice.yaml.ConfigException;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A place in a configuration, which should hold text, a list or named entries. */
public interface Node {
  /** The single value. */
  String text();

  /** Whether there is a single value here. */
  boolean isText();

  /** The list; a single value counts as a list of one. */
  List<Node> items();

  /** The entries whose names the user chooses, such as models, in order. */
  Map<String, Node> entries();

  /** The entries of a section: those of {@code known} that are set, and any others. */
  Map<String, Node> settings(Set<String> known);

  /** An error that says where this node is. */
  ConfigException problem(String message);
}
