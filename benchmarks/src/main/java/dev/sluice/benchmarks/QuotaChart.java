package dev.sluice.benchmarks;

import com.google.errorprone.annotations.FormatMethod;
import java.util.List;
import java.util.Locale;

/** Draws the quota-bound runs as an SVG: one strip a contender, on one time axis. */
final class QuotaChart {
  private static final int LEFT = 62;
  private static final int WIDTH = 716;
  private static final int TOP = 104;
  private static final int HEIGHT = 52;
  private static final int STEP = 94;

  // The picture brings its own background, so it reads on a page of either theme.
  private static final String STYLE =
      """
      <style>
      text{font:14px system-ui,Helvetica,Arial,sans-serif;fill:#1f2328}
      .page{fill:#fff}.strip{fill:#eef1f4}.note{fill:#59636e;font-size:12px}.bold{font-weight:700}
      .sluice{fill:#0969da}.peer{fill:#8c99a8}.lost{fill:#cf222e}
      @media (prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}.strip{fill:#1c232d}
      .note{fill:#9ba6b2}.sluice{fill:#4493f8}.peer{fill:#667383}.lost{fill:#ff6b63}}
      </style>
      """;

  private final StringBuilder svg = new StringBuilder();
  private final int span;

  private QuotaChart(List<QuotaRun> runs) {
    span = 10 * (int) Math.ceil(runs.stream().mapToDouble(QuotaRun::seconds).max().orElse(1) / 10);
  }

  static String draw(List<QuotaRun> runs) {
    QuotaChart chart = new QuotaChart(runs);
    int axis = TOP + STEP * (runs.size() - 1) + HEIGHT + 28;
    chart.add(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 %d' width='800' role='img'>",
        axis + 16);
    chart.add("<title>Quota used over time, and calls lost, by each client</title>%s", STYLE);
    chart.add("<rect class='page' width='800' height='%d' rx='8'/>", axis + 16);
    chart.add(
        "<text x='22' y='32' class='bold' style='font-size:17px'>%,d calls against a simulated"
            + " limit of %,d tokens a minute</text>",
        QuotaRun.CALLS, QuotaRun.TPM);
    chart.add(
        "<text x='22' y='54' class='note'>Height: the share used of all the quota offered so far."
            + " Length: time to finish or give up. <tspan class='lost bold'>Red marks: lost calls.</tspan></text>");
    for (int i = 0; i < runs.size(); i++) {
      chart.strip(runs.get(i), TOP + STEP * i);
    }
    for (int second = 0; second <= chart.span; second += 10) {
      chart.add(
          "<text x='%.0f' y='%d' class='note' text-anchor='middle'>%d s</text>",
          chart.x(second), axis, second);
    }
    return chart.svg + "</svg>\n";
  }

  private void strip(QuotaRun run, int top) {
    int bottom = top + HEIGHT;
    add("<text x='%d' y='%d' class='bold'>%s</text>", LEFT, top - 8, run.title());
    add(
        "<text x='%d' y='%d' text-anchor='end'><tspan class='bold%s'>%d calls lost</tspan> · %d"
            + " refused (429) · %d%% of quota · %.0f s</text>",
        LEFT + WIDTH,
        top - 8,
        run.lost().isEmpty() ? "" : " lost",
        run.lost().size(),
        run.throttled(),
        run.percentUsed(),
        run.seconds());
    add("<rect class='strip' x='%d' y='%d' width='%d' height='%d'/>", LEFT, top, WIDTH, HEIGHT);
    add("<text x='%d' y='%d' class='note' text-anchor='end'>100%%</text>", LEFT - 6, top + 9);
    add("<text x='%d' y='%d' class='note' text-anchor='end'>0</text>", LEFT - 6, bottom);
    add(
        "<path class='%s' d='M%d %d",
        run.contender().equals("sluice") ? "sluice" : "peer", LEFT, bottom);
    double drawn = 0;
    double y = bottom;
    for (QuotaRun.Point point : run.use()) {
      y = bottom - HEIGHT * point.share();
      if (x(point.time()) >= drawn + 3) {
        drawn = x(point.time());
        add("L%.1f %.1f", drawn, y);
      }
    }
    add("L%.1f %.1fV%dZ'/>", x(run.seconds()), y, bottom);
    run.lost().stream()
        .map(time -> Math.round(x(time)))
        .distinct()
        .forEach(
            x ->
                add(
                    "<rect class='lost' x='%d' y='%d' width='1.5' height='30'/>",
                    x - 1, bottom - 22));
  }

  private double x(double seconds) {
    return LEFT + WIDTH * seconds / span;
  }

  @FormatMethod
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
