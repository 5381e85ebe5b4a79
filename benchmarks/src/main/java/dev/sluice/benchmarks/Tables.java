package dev.sluice.benchmarks;

import dev.sluice.benchmarks.Launcher.Figures;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Prints Markdown tables. */
final class Tables {
  private Tables() {}

  static void start(String title, String... columns) {
    System.out.println("\n### " + title + "\n");
    row(columns);
    System.out.println("|---".repeat(columns.length) + "|");
  }

  static void row(String... cells) {
    System.out.println("| " + String.join(" | ", cells) + " |");
  }

  static void startComparison(String title) {
    start(title, "Row", "Work", "Sluice", "openai-java", "LangChain4j", "Floor", "Ratio", "Target");
  }

  /** Prints each client's figure, and how many times better Sluice's is than the better peer's. */
  static void compare(
      String name,
      String work,
      Map<String, Figures> all,
      String key,
      boolean moreIsBetter,
      double target) {
    double[] costs = new double[Options.CLIENTS.size()];
    for (int i = 0; i < costs.length; i++) {
      double median = of(all, i).median(key);
      costs[i] = moreIsBetter ? 1 / median : median;
    }
    // NaN unless both peers ran: one alone may not be the better.
    double ratio = Math.min(costs[1], costs[2]) / costs[0];
    String goal = target == 0 ? "" : number(target) + "x";
    if (Double.isNaN(ratio)) {
      figures(name, work, all, key, "", goal);
    } else {
      String verdict = target == 0 ? "" : ratio >= target ? ", met" : ", **missed**";
      figures(name, work, all, key, String.format(Locale.ROOT, "%.2fx", ratio), goal + verdict);
    }
  }

  static void figures(
      String name, String work, Map<String, Figures> all, String key, String ratio, String target) {
    row(
        "`" + name + "`",
        work,
        cell(of(all, 0), key),
        cell(of(all, 1), key),
        cell(of(all, 2), key),
        cell(of(all, 3), key),
        ratio,
        target);
  }

  private static Figures of(Map<String, Figures> all, int client) {
    return all.getOrDefault(Options.CLIENTS.get(client), new Figures());
  }

  /** The median, half the range of the JVMs, and a mark if the JIT was still at work. */
  static String cell(Figures figures, String key) {
    List<Double> all = figures.all(key);
    if (all.isEmpty()) {
      return "";
    }
    double median = figures.median(key);
    long spread = Math.round(50 * (all.get(all.size() - 1) - all.get(0)) / median);
    return number(median)
        + (all.size() > 1 ? " ±" + spread + "%" : "")
        + (figures.median(key + ".jit") > 0.2 ? " †" : "");
  }

  static String number(double value) {
    return value >= 100
        ? String.format(Locale.ROOT, "%,.0f", value)
        : BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }
}
