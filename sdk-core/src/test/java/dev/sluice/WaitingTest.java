package dev.sluice;

import static dev.sluice.Fixture.MODEL;
import static dev.sluice.Fixture.NO_WAIT;
import static dev.sluice.Fixture.acme;
import static dev.sluice.Fixture.ask;
import static dev.sluice.Fixture.refusal;
import static dev.sluice.Fixture.snapshot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.quota.Dimension;
import dev.sluice.quota.Limits;
import dev.sluice.quota.Organization;
import dev.sluice.quota.Permit;
import dev.sluice.quota.Priority;
import dev.sluice.quota.Quota;
import dev.sluice.quota.QuotaExceededException;
import dev.sluice.quota.QuotaSnapshot;
import dev.sluice.quota.Rule;
import dev.sluice.quota.Window;
import dev.sluice.testkit.Reply;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class WaitingTest {
  @RegisterExtension final Fixture f = new Fixture();

  private final List<String> order = new CopyOnWriteArrayList<>();

  private static CallOptions as(Priority priority) {
    return CallOptions.builder().priority(priority).build();
  }

  private static CallOptions as(String consumer) {
    return CallOptions.builder().consumer(consumer).build();
  }

  /** Queues permits that each note their label and end as soon as they are granted. */
  private List<CompletableFuture<Void>> queue(
      Sluice client, int count, String label, long tokens, CallOptions options) {
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                client
                    .quota()
                    .acquireAsync(MODEL, tokens, 0, options)
                    .thenAccept(
                        permit -> {
                          order.add(label);
                          permit.close();
                        }))
        .toList();
  }

  private Sluice oneAtATime() {
    return f.client(
        builder ->
            builder.maxConcurrency(1).organization(acme(Limits.builder().rpm(1_000_000)).build()));
  }

  private static void join(List<CompletableFuture<Void>> calls) {
    calls.forEach(CompletableFuture::join);
  }

  @Test
  void urgentCallOvertakesTheQueueAndBackgroundStillAdvances() {
    Sluice client = oneAtATime();
    Permit running = client.quota().acquire(MODEL, 1, 0);
    List<CompletableFuture<Void>> low = queue(client, 1000, "low", 1, as(Priority.LOW));
    queue(client, 100, "high", 1, as(Priority.HIGH));

    running.close();
    join(low);

    assertThat(order.subList(0, 10)).containsOnly("high");
    assertThat(order.subList(0, 99)).filteredOn("low"::equals).hasSize(9);
  }

  @Test
  void floodDelaysAnotherConsumerByOneTurn() {
    Sluice client = oneAtATime();
    Permit running = client.quota().acquire(MODEL, 1, 0);
    List<CompletableFuture<Void>> flood = queue(client, 500, "flood", 100, as("a"));
    queue(client, 3, "other", 100, as("b"));

    running.close();
    join(flood);

    assertThat(order.subList(0, 6))
        .containsExactly("flood", "other", "flood", "other", "flood", "other");
  }

  @Test
  void consumersTakeTurnsByTokens() {
    Sluice client = oneAtATime();
    Permit running = client.quota().acquire(MODEL, 1, 0);
    List<CompletableFuture<Void>> large = queue(client, 20, "large", 999, as("a"));
    queue(client, 100, "small", 99, as("b"));

    running.close();
    join(large);

    assertThat(order.subList(0, 55)).filteredOn("large"::equals).hasSize(5);
  }

  @Test
  void smallCallsDoNotStarveALargeOneOrHoldUpAnotherModel() {
    Sluice client = f.client(Limits.builder().tpm(1000));
    client.quota().acquire(MODEL, 500, 0).close();
    CompletableFuture<Permit> large =
        client.quota().acquireAsync(MODEL, 900, 0, CallOptions.DEFAULT);

    assertThat(refusal(() -> client.quota().acquire(MODEL, 10, 0, NO_WAIT)))
        .hasMessageContaining("queued behind");
    client.quota().acquire("gpt-4o", 10, 0, NO_WAIT).close();
    large.cancel(true);
    client.quota().acquire(MODEL, 10, 0, NO_WAIT).close();
  }

  @Test
  void callBehindOneThatWaitsLongerThanItCanFailsAtOnce() {
    Sluice client = f.client(Limits.builder().tpm(1000));
    queue(client, 2, "large", 900, CallOptions.DEFAULT);

    assertThat(
            refusal(
                    () ->
                        client
                            .quota()
                            .acquire(
                                MODEL,
                                1,
                                0,
                                CallOptions.builder().maxWait(Duration.ofSeconds(30)).build()))
                .retryAfter())
        .contains(Duration.ofSeconds(61));
  }

  @Test
  void gradualStartTakesAtMostATenthOfATimeout() {
    Sluice client = f.client();
    CallOptions options = CallOptions.builder().timeout(Duration.ofSeconds(10)).build();
    List<CompletableFuture<Permit>> calls =
        IntStream.range(0, 10)
            .mapToObj(i -> client.quota().acquireAsync(MODEL, 6000, 0, options))
            .toList();
    assertThat(snapshot(client).inFlight()).isEqualTo(3);

    calls.forEach(f.time::runUntil);

    assertThat(f.time.elapsed()).isEqualTo(Duration.ofSeconds(1));
  }

  @Test
  void callbacksThatBlockDoNotStallOtherCalls() throws InterruptedException {
    Sluice client = f.client(Limits.builder().requests(64, Duration.ofSeconds(1)));
    join(queue(client, 64, "fills the window", 1, CallOptions.DEFAULT));
    CountDownLatch together = new CountDownLatch(64);
    for (int i = 0; i < 64; i++) {
      var unused =
          client
              .quota()
              .acquireAsync(MODEL, 1, 0, CallOptions.DEFAULT)
              .thenRun(
                  () -> {
                    together.countDown();
                    assertThatCode(together::await).doesNotThrowAnyException();
                  });
    }

    f.time.advance(Duration.ofSeconds(2));

    assertThat(together.await(1, TimeUnit.MINUTES)).isTrue();
  }

  @Test
  void lowerPrioritiesLeaveATenthForFiveMinutesAfterAnUrgentCall() {
    Sluice client = f.client(Limits.builder().rpm(10));
    client.quota().acquire(MODEL, 1, 0, as(Priority.HIGH)).refund();
    join(queue(client, 9, "normal", 1, NO_WAIT));

    assertThat(refusal(() -> client.quota().acquire(MODEL, 1, 0, NO_WAIT)).rule())
        .isEqualTo(Rule.HEADROOM);
    client.quota().acquire(MODEL, 1, 0, as(Priority.HIGH)).close();
    f.time.advance(Duration.ofMinutes(5));
    join(queue(client, 10, "normal", 1, NO_WAIT));
  }

  @Test
  void sharesCapAConsumerAndAPriorityWithoutHoldingUpOthers() {
    Sluice client =
        f.client(
            builder ->
                builder.organization(
                    acme(Limits.builder().rpm(10))
                        .consumerShare(0.7)
                        .priorityShare(Priority.NORMAL, 0.9)
                        .build()));
    queue(client, 8, "a", 1, as("a"));

    QuotaExceededException byConsumer =
        refusal(
            () -> client.quota().acquire(MODEL, 1, 0, NO_WAIT.toBuilder().consumer("a").build()));
    assertThat(byConsumer.rule()).isEqualTo(Rule.CONSUMER_SHARE);
    assertThat(byConsumer.limit()).isEqualTo(7);
    join(queue(client, 2, "b", 1, as("b")));
    assertThat(refusal(() -> client.quota().acquire(MODEL, 1, 0, NO_WAIT)).rule())
        .isEqualTo(Rule.PRIORITY_SHARE);
    client.quota().acquire(MODEL, 1, 0, as(Priority.HIGH)).close();
  }

  @Test
  void shareAppliesToALearnedLimit() {
    f.server(server -> server.rpm(10));
    Sluice client =
        f.client(
            builder ->
                builder.organization(Organization.builder("acme").consumerShare("a", 0.2).build()));
    client.chat().create(ask("teaches the limit"));
    join(queue(client, 2, "a", 1, as("a")));

    assertThat(
            refusal(
                    () ->
                        client
                            .quota()
                            .acquire(MODEL, 1, 0, NO_WAIT.toBuilder().consumer("a").build()))
                .rule())
        .isEqualTo(Rule.CONSUMER_SHARE);
  }

  @Test
  void fullQueueAndLowThatNeverQueuesAreRefusedByName() {
    Sluice client =
        f.client(
            builder ->
                builder
                    .maxQueue(2)
                    .organization(acme(Limits.builder().rpm(1)).lowNeverQueues(true).build()));
    queue(client, 3, "normal", 1, CallOptions.DEFAULT);

    assertThat(refusal(() -> client.quota().acquire(MODEL, 1, 0)).dimension())
        .isEqualTo(Dimension.QUEUE);
    assertThat(refusal(() -> client.quota().acquire(MODEL, 1, 0, as(Priority.LOW))).rule())
        .isEqualTo(Rule.LOW_NEVER_QUEUES);
  }

  @Test
  void queuedCallFailsWhenItsWaitRunsOutAndALongWaitIsLogged() {
    Sluice client = oneAtATime();
    var log = f.log();
    try (Permit unusedRunning = client.quota().acquire(MODEL, 1, 0)) {
      CompletableFuture<Permit> waiting =
          client
              .quota()
              .acquireAsync(
                  MODEL, 1, 0, CallOptions.builder().maxWait(Duration.ofSeconds(15)).build());

      assertThat(refusal(() -> f.time.runUntil(waiting)).dimension())
          .isEqualTo(Dimension.CONCURRENCY);
    }
    assertThat(f.time.elapsed()).isEqualTo(Duration.ofSeconds(15));
    assertThat(log)
        .anyMatch(
            line ->
                line.getFormattedMessage()
                    .contains("Calls wait 10 s or more for the client's cap"));
  }

  @Test
  void snapshotShowsEachLimitItsSourceAndTheQueue() {
    f.server(server -> server.tpm(50_000)).respond(request -> Reply.text("ok").usage(30, 10));
    Sluice client = f.client(Limits.builder().rpm(1));
    client.chat().create(ask("Hi"));
    queue(client, 2, "waiting", 1, CallOptions.DEFAULT);

    QuotaSnapshot snapshot = snapshot(client);

    assertThat(snapshot.models())
        .containsExactly(new QuotaSnapshot.Traffic(MODEL, 1, 40, 2, Duration.ZERO));
    assertThat(snapshot.waitingFor().orElseThrow()).contains("RPM");
    assertThat(snapshot.limits())
        .contains(
            new QuotaSnapshot.Limit(
                MODEL,
                "",
                "",
                Dimension.RPM,
                Window.MINUTE,
                Rule.CEILING,
                1,
                1,
                Optional.of(Duration.ofSeconds(61))))
        .anyMatch(
            limit ->
                limit.source() == Rule.PROVIDER
                    && limit.dimension() == Dimension.TPM
                    && limit.limit() == 50_000);
    client.quota().forgetLearnedLimits();
    assertThat(snapshot(client).limits()).hasSize(1);
  }

  @Test
  void permitLearnsFromHeadersThatAnotherSdkReceived() {
    Sluice client = f.client();
    try (Permit permit = client.quota().acquire(MODEL, 100, 50)) {
      permit.observe(
          Map.of(
              "x-ratelimit-limit-tokens",
              List.of("1000"),
              "x-ratelimit-remaining-tokens",
              List.of("0"),
              "x-ratelimit-reset-tokens",
              List.of("1m0s")));
    }

    assertThat(refusal(() -> client.chat().create(ask("Hi"), NO_WAIT)).rule())
        .isEqualTo(Rule.PROVIDER);
  }

  @Test
  void realThreadsNeverExceedTheConcurrencyOrACeiling() throws Exception {
    Organization acme = acme(Limits.builder().rpm(20_000)).maxConcurrency(3).build();
    List<Sluice> clients =
        List.of(
            f.client(builder -> builder.organization(acme).maxConcurrency(2)),
            f.client(builder -> builder.organization(acme).maxConcurrency(2)));
    AtomicInteger running = new AtomicInteger();
    AtomicInteger peak = new AtomicInteger();
    AtomicInteger granted = new AtomicInteger();
    ExecutorService threads = Executors.newFixedThreadPool(12);

    for (Future<Object> done :
        threads.invokeAll(
            IntStream.range(0, 12)
                .<Callable<Object>>mapToObj(
                    thread ->
                        () -> {
                          CallOptions options =
                              CallOptions.builder()
                                  .priority(Priority.HIGH)
                                  .consumer("c" + thread % 5)
                                  .maxWait(Duration.ofSeconds(1))
                                  .build();
                          for (int i = 0; ; i++) {
                            Quota quota = clients.get(i % 2).quota();
                            CompletableFuture<Permit> racing =
                                quota.acquireAsync("other-model", 1, 0, options);
                            if (!racing.cancel(true)) {
                              racing.join().refund();
                            }
                            try (Permit permit = quota.acquire(MODEL, 1, 0, options)) {
                              peak.accumulateAndGet(running.incrementAndGet(), Math::max);
                              granted.incrementAndGet();
                              running.decrementAndGet();
                              permit.settle(1, 0);
                            } catch (QuotaExceededException spent) {
                              return spent;
                            }
                          }
                        })
                .toList())) {
      assertThat(((QuotaExceededException) done.get()).dimension()).isEqualTo(Dimension.RPM);
    }
    threads.shutdown();

    assertThat(granted).hasValue(20_000);
    assertThat(peak).hasValueBetween(1, 3);
    f.time.runUntil(() -> snapshot(clients.get(0)).inFlight() == 0);
  }
}
