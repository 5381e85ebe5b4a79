package dev.sluice.yaml.internal;

import dev.sluice.yaml.ConfigException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** A place in a YAML file. Values stay text, so YAML never guesses that 09:00 is a number. */
public final class YamlNode implements Node {
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_DEPTH = 20;
  private static final int MAX_ALIASES = 200;
  private static final int MAX_VALUES = 200_000;

  private final Path file;
  private final int line;
  private final String path;
  private final org.yaml.snakeyaml.nodes.Node value;

  /** Counted as they are read, since aliases multiply what a small file holds. */
  private final AtomicInteger valuesRead;

  private YamlNode(
      Path file,
      int line,
      String path,
      org.yaml.snakeyaml.nodes.Node value,
      AtomicInteger valuesRead) {
    this.file = file;
    this.line = line;
    this.path = path;
    this.value = value;
    this.valuesRead = valuesRead;
  }

  /** Parses a file into nodes alone: no tag in it can create an object. */
  public static Node read(Path file) {
    LoaderOptions limits = new LoaderOptions();
    limits.setNestingDepthLimit(MAX_DEPTH);
    limits.setMaxAliasesForCollections(MAX_ALIASES);
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new ConfigException(file + " is larger than 1 MB, the limit for a configuration.");
      }
      var root = new Yaml(limits).compose(new UnicodeReader(new ByteArrayInputStream(bytes)));
      if (root == null) {
        throw new ConfigException(file + " is empty. Start it with \"version: 1\".");
      }
      return new YamlNode(file, root.getStartMark().getLine() + 1, "", root, new AtomicInteger());
    } catch (NoSuchFileException e) {
      throw new ConfigException("There is no configuration file at " + file + ".");
    } catch (IOException e) {
      throw new ConfigException("Cannot read " + file + ": " + e);
    } catch (MarkedYAMLException e) {
      // Its own message, and so any trace with it as the cause, quotes the line, key and all.
      String within =
          e.getContextMark() == null || e.getContext() == null
              ? ""
              : " (" + e.getContext() + " from line " + (e.getContextMark().getLine() + 1) + ")";
      throw new ConfigException(
          file
              + ":"
              + (e.getProblemMark().getLine() + 1)
              + ": Not valid YAML: "
              + Values.withoutSecrets(e.getProblem())
              + within
              + ".");
    } catch (YAMLException e) {
      throw new ConfigException(
          file
              + (e.getCause() instanceof CharacterCodingException
                  ? " is not UTF-8 text. Save it as UTF-8."
                  : ": " + e.getMessage()));
    }
  }

  @Override
  public boolean isText() {
    return value instanceof ScalarNode && !isEmpty();
  }

  private boolean isEmpty() {
    return value.getTag().equals(Tag.NULL);
  }

  @Override
  public String text() {
    if (!isText()) {
      throw problem(isEmpty() ? "Give it a value, or leave it out." : "Expected a single value.");
    }
    return ((ScalarNode) value).getValue().strip();
  }

  @Override
  public List<Node> items() {
    return value instanceof SequenceNode list
        ? list.getValue().stream().<Node>map(item -> child(path, item, item)).toList()
        : List.of(this);
  }

  @Override
  public Map<String, Node> entries() {
    Map<String, Node> entries = new LinkedHashMap<>();
    if (isEmpty()) {
      return entries;
    }
    if (!(value instanceof MappingNode mapping)) {
      throw problem("Expected lines of \"name: value\" here, with a space after each colon.");
    }
    if (value.isTwoStepsConstruction()) {
      throw problem("An alias refers to the value that holds it.");
    }
    for (NodeTuple entry : mapping.getValue()) {
      String name = child(path, entry.getKeyNode(), entry.getKeyNode()).text();
      String childPath = (path.isEmpty() ? "" : path + ".") + Values.withoutSecrets(name);
      YamlNode child = child(childPath, entry.getKeyNode(), entry.getValueNode());
      if (entries.put(name, child) instanceof YamlNode first) {
        throw child.problem("Already set on line " + first.line + ". Keep one of the two.");
      }
    }
    Node merged = entries.remove("<<");
    if (merged != null) {
      merged.entries().forEach(entries::putIfAbsent);
    }
    return entries;
  }

  @Override
  public Map<String, Node> settings(Set<String> known) {
    return entries();
  }

  private YamlNode child(
      String childPath,
      org.yaml.snakeyaml.nodes.Node start,
      org.yaml.snakeyaml.nodes.Node content) {
    if (valuesRead.incrementAndGet() > MAX_VALUES) {
      throw problem("With its aliases written out, the file is too large. Use default-limits.");
    }
    return new YamlNode(file, start.getStartMark().getLine() + 1, childPath, content, valuesRead);
  }

  @Override
  public ConfigException problem(String message) {
    return new ConfigException(
        file + ":" + line + ": " + (path.isEmpty() ? "" : path + ": ") + message);
  }
}
