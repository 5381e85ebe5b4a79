package dev.sluice.internal.call;

import static java.util.Objects.requireNonNull;

import dev.sluice.chat.ChatChunk;
import dev.sluice.errors.CallCancelledException;
import dev.sluice.internal.http.Threads;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Feeds one subscriber from a stream. It holds a thread only while chunks are wanted. */
final class ChunkSubscription implements Flow.Subscription {
  private final Pipeline pipeline;
  private final Call call;
  private final AtomicBoolean started = new AtomicBoolean();
  private final AtomicLong wanted = new AtomicLong();
  private final AtomicInteger signals = new AtomicInteger(1);
  private volatile Flow.@Nullable Subscriber<? super ChatChunk> subscriber;
  private volatile @Nullable ChunkStream stream;
  private volatile @Nullable Throwable failure;

  /** Read one ahead, so that the end is signalled without a further request. */
  private @Nullable ChatChunk ahead;

  ChunkSubscription(Pipeline pipeline, Call call, Flow.Subscriber<? super ChatChunk> subscriber) {
    this.pipeline = pipeline;
    this.call = call;
    this.subscriber = subscriber;
  }

  /** Hands this to the subscriber, holding back other signals until it has it (rule 1.3). */
  void subscribe() {
    requireNonNull(subscriber, "subscriber").onSubscribe(this);
    if (signals.getAndSet(0) > 1) {
      signal();
    }
  }

  @Override
  public void request(long count) {
    if (count <= 0) {
      fail(
          new IllegalArgumentException(
              "A subscriber must request a positive number of chunks (rule 3.9), not " + count));
      return;
    }
    wanted.accumulateAndGet(count, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
    if (subscriber != null && started.compareAndSet(false, true)) {
      var unused = pipeline.start(call).whenComplete(this::opened);
    } else {
      signal();
    }
  }

  private void opened(@Nullable Exchange exchange, @Nullable Throwable thrown) {
    if (exchange == null) {
      fail(Stage.unwrap(requireNonNull(thrown)));
      return;
    }
    ChunkStream open = new ChunkStream(pipeline, call, exchange);
    open.watch(this::signal);
    stream = open;
    signal();
  }

  private void fail(Throwable cause) {
    failure = cause;
    signal();
  }

  private void signal() {
    if (signals.getAndIncrement() == 0) {
      Threads.BLOCKING.execute(
          () -> {
            for (int seen = 1; seen > 0; seen = signals.addAndGet(-seen)) {
              deliver();
            }
          });
    }
  }

  private void deliver() {
    for (Flow.Subscriber<? super ChatChunk> target; (target = subscriber) != null; ) {
      ChunkStream open = stream;
      Throwable error = failure;
      try {
        if (error == null && open != null && (ahead == null || call.abortReason() != null)) {
          ahead = open.read();
        }
      } catch (RuntimeException e) {
        error = e;
      }
      if (error == null && (open == null || (ahead != null && wanted.get() == 0))) {
        return;
      }
      if (subscriber != null) {
        tell(target, error);
      }
    }
  }

  private void tell(Flow.Subscriber<? super ChatChunk> target, @Nullable Throwable error) {
    ChatChunk chunk = ahead;
    ahead = null;
    try {
      if (error != null) {
        cancel();
        target.onError(error);
      } else if (chunk == null) {
        subscriber = null;
        target.onComplete();
      } else {
        wanted.decrementAndGet();
        target.onNext(chunk);
      }
    } catch (RuntimeException | Error thrown) {
      cancel();
      LoggerFactory.getLogger(ChunkSubscription.class)
          .warn("A subscriber threw an exception, so its stream was cancelled", thrown);
    }
  }

  @Override
  public void cancel() {
    subscriber = null;
    call.abort(new CallCancelledException("The subscription was cancelled."));
  }
}
