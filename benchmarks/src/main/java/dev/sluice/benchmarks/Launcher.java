package dev.sluice.benchmarks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Starts JVMs, one at a time, and collects their figures. */
record Launcher(String javaHome, List<String> flags) {
  static final Path TARGET = Path.of("benchmarks", "target");
  static final Path CERTIFICATE = TARGET.resolve("loopback.p12");

  /** The key of a process's time from start to exit, in seconds. */
  static final String WALL = "wall";

  /** Figures by key, from one process or several. */
  static final class Figures {
    private final Map<String, List<Double>> values = new HashMap<>();

    void add(String key, double value) {
      values.computeIfAbsent(key, k -> new ArrayList<>()).add(value);
    }

    void addAll(Figures other) {
      other.values.forEach((key, list) -> list.forEach(value -> add(key, value)));
    }

    List<Double> all(String key) {
      return values.getOrDefault(key, List.of()).stream().sorted().toList();
    }

    /** NaN if there is no such figure. */
    double median(String key) {
      List<Double> all = all(key);
      int size = all.size();
      return size == 0 ? Double.NaN : (all.get(size / 2) + all.get((size - 1) / 2)) / 2;
    }
  }

  Launcher with(String... more) {
    List<String> all = new ArrayList<>(List.of(more));
    all.addAll(flags); // The user's come last, and so win.
    return new Launcher(javaHome, all);
  }

  /** A fixed heap, and compiler threads that stay, so that {@link Meter} can read them. */
  Launcher steady() {
    return with(
        "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-XX:-UseDynamicNumberOfCompilerThreads");
  }

  Figures run(String job, String contender, String url, List<String> more) throws Exception {
    String jars =
        Files.readString(TARGET.resolve(contender.replace("-refunds", "") + ".classpath"));
    List<String> command = new ArrayList<>();
    command.add(Path.of(javaHome, "bin", "java").toString());
    command.addAll(flags);
    command.addAll(List.of("-cp", jars.strip() + File.pathSeparator + TARGET.resolve("classes")));
    command.addAll(List.of(Worker.class.getName(), job, contender, url));
    command.addAll(more);
    return exec(command, job + " for " + contender);
  }

  static Figures exec(List<String> command, String what) throws Exception {
    Path log = TARGET.resolve("last-process.log");
    var builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("OPENAI_"));
    long start = System.nanoTime();
    Process process = builder.start();
    if (!process.waitFor(10, TimeUnit.MINUTES) || process.exitValue() != 0) {
      process.destroyForcibly();
      throw new IOException(what + " failed:\n" + Files.readString(log));
    }
    Figures figures = new Figures();
    figures.add(WALL, (System.nanoTime() - start) / 1e9);
    for (String line : Files.readAllLines(log)) {
      if (line.startsWith("= ")) {
        String[] words = line.split(" ", -1);
        figures.add(words[1], Double.parseDouble(words[2]));
      }
    }
    return figures;
  }
}
