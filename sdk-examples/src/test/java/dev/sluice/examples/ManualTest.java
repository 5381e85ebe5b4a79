package dev.sluice.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
  private static final Path ROOT = Path.of("..");
  private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```java\\h*$(.*?)^ *```");
  private static final Pattern IMPORTS_AND_SPACE = Pattern.compile("(?m)^\\h*import .*;|\\s");

  @Test
  void everyJavaBlockOccursInACompiledSourceFile() throws IOException {
    List<String> sources = new ArrayList<>();
    Matcher module =
        Pattern.compile("<module>(.*)</module>").matcher(Files.readString(ROOT.resolve("pom.xml")));
    while (module.find()) {
      for (Path file : filesUnder(ROOT.resolve(module.group(1)).resolve("src"), ".java")) {
        sources.add(essence(Files.readString(file)));
      }
    }
    List<Path> pages = new ArrayList<>(filesUnder(ROOT.resolve("docs"), ".md"));
    pages.addAll(filesUnder(ROOT.resolve("README.md"), ".md"));

    List<String> missing = new ArrayList<>();
    for (Path page : pages) {
      for (String block : blocksMissingFrom(sources, Files.readString(page))) {
        missing.add(ROOT.relativize(page) + ":" + block);
      }
    }
    assertThat(sources).isNotEmpty();
    assertThat(missing).as("Java in the manual that no source file holds").isEmpty();
  }

  @Test
  void aBlockMayDifferInSpaceAndImportsButInNothingElse() {
    List<String> sources = List.of(essence("void f() {\n  a.b(1,\n    2);\n}"));
    String page = "```java\nimport a.B;\n\na.b(1, 2);\n```\n```sh\nls\n```\n```java\na.c();\n```\n";

    assertThat(blocksMissingFrom(sources, page)).containsExactly("\na.c();\n");
  }

  private static List<String> blocksMissingFrom(List<String> sources, String page) {
    return BLOCK
        .matcher(page)
        .results()
        .map(block -> block.group(1))
        .filter(block -> sources.stream().noneMatch(source -> source.contains(essence(block))))
        .toList();
  }

  private static String essence(String code) {
    return IMPORTS_AND_SPACE.matcher(code).replaceAll("");
  }

  private static List<Path> filesUnder(Path start, String ending) throws IOException {
    if (!Files.exists(start)) {
      return List.of();
    }
    try (Stream<Path> files = Files.walk(start)) {
      return files.filter(file -> file.toString().endsWith(ending)).toList();
    }
  }
}
