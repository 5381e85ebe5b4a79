package dev.sluice.stress;

import dev.sluice.CallOptions;
import dev.sluice.Sluice;
import dev.sluice.SluiceException;
import dev.sluice.chat.ChatChunk;
import dev.sluice.chat.ChatCompletion;
import dev.sluice.chat.ChatRequest;
import dev.sluice.chat.ChatStream;
import dev.sluice.quota.Priority;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Flow;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Makes calls in every style, abandons some, and counts how they end. Thread-safe. */
final class Traffic {
  /** Ever new ones would fill the ledger's bounded caches so slowly that it looked like a leak. */
  private static final int CONSUMERS = 500;

  final Map<String, Long> endings = new ConcurrentSkipListMap<>();
  final AtomicLong started = new AtomicLong();
  final AtomicLong wrong = new AtomicLong();
  private final Sluice client;

  Traffic(Sluice client) {
    this.client = client;
  }

  /** Makes one call, and returns when it has ended. */
  void call() {
    String ending;
    try {
      ending = call(started.incrementAndGet());
    } catch (RuntimeException e) {
      Throwable cause = e instanceof CompletionException && e.getCause() != null ? e.getCause() : e;
      ending = cause.getClass().getSimpleName();
      if (!(cause instanceof SluiceException || cause instanceof CancellationException)) {
        wrong.incrementAndGet();
        System.out.println("A call ended in " + cause);
      }
    }
    endings.merge(ending, 1L, Long::sum);
  }

  private String call(long number) {
    // One call in five repeats a question. The rest are new, and half of those fill the cache.
    boolean repeated = draw(5) == 0;
    String question = "Question " + (repeated ? draw(20) : number) + " has these words";
    ChatRequest request =
        ChatRequest.builder("gpt-4o-mini")
            .user(question)
            .maxCompletionTokens(50)
            .temperature(repeated ? 0 : draw(2))
            .build();
    CallOptions options =
        CallOptions.builder()
            .priority(Priority.values()[draw(Priority.values().length)])
            .consumer(repeated ? "regular" : "tenant-" + (number / 5 + draw(20)) % CONSUMERS)
            .timeout(draw(50) == 0 ? Duration.ofMillis(20) : Duration.ofMinutes(2))
            .build();
    boolean abandon = draw(8) == 0;
    return switch (draw(4)) {
      case 0 -> check(client.chat().create(request, options).text(), question);
      case 1 -> async(client.chat().createAsync(request, options), abandon, question);
      case 2 -> stream(client.chat().stream(request, options), abandon, question);
      default -> subscribe(client.chat().publish(request, options), abandon, question);
    };
  }

  private String async(CompletableFuture<ChatCompletion> reply, boolean abandon, String question) {
    if (abandon) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(draw(20)));
      reply.cancel(true);
    }
    return check(reply.join().text(), question);
  }

  private String stream(ChatStream stream, boolean abandon, String question) {
    try (stream) {
      return abandon && stream.iterator().hasNext()
          ? "closed early"
          : check(stream.completion().text(), question);
    }
  }

  private String subscribe(Flow.Publisher<ChatChunk> chunks, boolean abandon, String question) {
    CompletableFuture<String> ending = new CompletableFuture<>();
    CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
    StringBuilder text = new StringBuilder();
    chunks.subscribe(
        new Flow.Subscriber<>() {
          @Override
          public void onSubscribe(Flow.Subscription given) {
            subscription.complete(given);
            given.request(1);
          }

          @Override
          public void onNext(ChatChunk chunk) {
            text.append(chunk.text());
            if (abandon) {
              subscription.join().cancel();
              ending.complete("unsubscribed");
            } else {
              subscription.join().request(1);
            }
          }

          @Override
          public void onError(Throwable failure) {
            ending.completeExceptionally(failure);
          }

          @Override
          public void onComplete() {
            ending.complete(check(text.toString(), question));
          }
        });
    return ending.join();
  }

  /** The simulator answers with the question's words. */
  private String check(String answer, String question) {
    if (!answer.contains(question)) {
      wrong.incrementAndGet();
      System.out.println("\"" + question + "\" got the answer \"" + answer + "\"");
    }
    return "answered";
  }

  private static int draw(int bound) {
    return ThreadLocalRandom.current().nextInt(bound);
  }
}
