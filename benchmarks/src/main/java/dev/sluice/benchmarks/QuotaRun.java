package dev.sluice.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.testkit.Reply;
import dev.sluice.testkit.Request;
import dev.sluice.testkit.Simulator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * One contender's run of work that exceeds the token limit. Times are seconds from its first call.
 *
 * @param use the share taken of all the tokens offered so far, at each accepted call
 */
record QuotaRun(
    String contender, List<Point> use, List<Double> lost, long throttled, double seconds) {
  static final long RPM = 5000;
  static final long TPM = 800_000;
  static final int CALLS = 800;
  static final int THREADS = 64;

  record Point(double time, double share) {}

  static List<String> questions() {
    Random random = new Random(1);
    List<String> questions = new ArrayList<>();
    for (int i = 0; i < CALLS; i++) {
      questions.add("Document " + i + ": " + Text.ENGLISH.of(random.nextInt(250, 10_000), i));
    }
    return questions;
  }

  static QuotaRun of(String contender, Launcher launcher) throws Exception {
    Queue<Request> received = new ConcurrentLinkedQueue<>();
    var provider = Simulator.builder().rpm(RPM).tpm(TPM).withoutRecording();
    provider.latency(Duration.ofMillis(200), Duration.ofMillis(800));
    try (Simulator simulator = provider.start()) {
      simulator.respond(
          request -> {
            received.add(request);
            return Reply.normal();
          });
      var figures = launcher.run("quota", contender, simulator.baseUrl(), List.of());
      List<Request> requests =
          received.stream().sorted(Comparator.comparing(Request::time)).toList();
      double start = (double) requests.get(0).time().toEpochMilli();
      List<Point> use = new ArrayList<>();
      double taken = 0;
      for (Request request : requests) {
        if (request.status() == 200) {
          // The simulator's charge: a quarter of the bytes, one a message and one a choice.
          taken += Math.ceil(request.prompt().getBytes(UTF_8).length / 4.0) + 2;
          double time = ((double) request.time().toEpochMilli() - start) / 1000;
          use.add(new Point(time, taken / (TPM * (1 + time / 60))));
        }
      }
      List<Double> lost = figures.all("lost").stream().map(at -> (at - start) / 1000).toList();
      Contender.check(use.size() + lost.size(), CALLS);
      double seconds = (figures.median("end") - start) / 1000;
      return new QuotaRun(contender, use, lost, simulator.throttledCount(), seconds);
    }
  }

  long percentUsed() {
    return Math.round(100 * use.get(use.size() - 1).share());
  }

  String title() {
    return switch (contender) {
      case "sluice" -> "Sluice, told nothing";
      case "langchain4j" -> "LangChain4j";
      case "bucket4j" -> "openai-java + Bucket4j";
      case "bucket4j-refunds" -> "openai-java + Bucket4j, refunds";
      default -> contender;
    };
  }
}
