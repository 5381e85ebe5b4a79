package dev.sluice.cli;

import dev.sluice.testkit.Simulator;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "simulate",
    description = "Serve the simulated provider on loopback, for any client.")
@SuppressWarnings("NullAway.Init")
final class SimulateCommand implements Callable<Integer> {
  @ParentCommand Main main;

  @Option(names = "--port", paramLabel = "N", description = "Default: a free one.")
  int port;

  @Option(
      names = "--latency",
      paramLabel = "MILLISECONDS",
      description = "The delay of each reply. Default: 0.")
  long latency;

  @Option(
      names = "--fault-rate",
      paramLabel = "SHARE",
      description = "The share of calls, from 0 to 1, that get a 503.")
  double faultRate;

  @Mixin LimitOptions limits;

  @Override
  public Integer call() throws InterruptedException {
    Simulator.Builder builder =
        Simulator.builder()
            .withoutRecording()
            .port(port)
            .latency(Duration.ofMillis(latency))
            .faults(0, faultRate, 0);
    limits.apply(builder::rpm, builder::tpm, builder::rpd, builder::tpd);
    CountDownLatch interrupted = new CountDownLatch(1);
    main.onInterrupt.set(interrupted::countDown);
    try (Simulator simulator = builder.start()) {
      main.out.println(simulator.baseUrl());
      main.err.println("Serving until Ctrl-C. Use this address as OPENAI_BASE_URL, with any key.");
      interrupted.await();
      main.err.println(
          Words.count(simulator.requestCount(), "request")
              + ", "
              + Words.number(simulator.throttledCount())
              + " throttled.");
    }
    return Main.DONE;
  }
}
