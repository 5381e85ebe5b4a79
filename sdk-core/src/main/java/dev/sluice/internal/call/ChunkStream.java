package dev.sluice.internal.call;

import static java.util.Objects.requireNonNull;

import dev.sluice.SluiceException;
import dev.sluice.chat.ChatChunk;
import dev.sluice.chat.ChatCompletion;
import dev.sluice.chat.ChatStream;
import dev.sluice.errors.CallCancelledException;
import dev.sluice.errors.CallException;
import dev.sluice.errors.CallTimeoutException;
import dev.sluice.errors.IncompleteStreamException;
import dev.sluice.internal.http.Transfer;
import dev.sluice.internal.stream.ChunkReader;
import dev.sluice.json.JsonObject;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import okio.Buffer;
import org.jspecify.annotations.Nullable;

/** Reads an open stream, and ends its exchange and its call exactly once, however it stops. */
final class ChunkStream implements ChatStream {
  private final Pipeline pipeline;
  private final Call call;

  /** Held while reading. Whoever holds it after an abort cleans up. */
  private final ReentrantLock lock = new ReentrantLock();

  private Exchange exchange;
  private ChunkReader reader;
  private @Nullable ChatChunk peeked;
  private boolean delivered;
  private Runnable onAborted = () -> {};
  private @Nullable ChatCompletion whole;
  private @Nullable SluiceException failure;

  ChunkStream(Pipeline pipeline, Call call, Exchange exchange) {
    this.pipeline = pipeline;
    this.call = call;
    this.exchange = exchange;
    reader = readerOf(exchange);
  }

  /** Lets an abort reach the stream even while nobody reads it, and then tells {@code after}. */
  void watch(Runnable after) {
    onAborted = after;
    Transfer transfer = exchange.transfer;
    if (transfer != null) {
      transfer.onTimeout(() -> call.abort(transfer.timeout()));
    }
    call.onAbort(
        () -> {
          if (transfer != null) {
            transfer.cancel();
          }
          endIfAborted();
          after.run();
        });
  }

  private ChunkReader readerOf(Exchange opened) {
    Transfer transfer = opened.transfer;
    if (transfer == null) {
      return new ChunkReader(
          new Buffer().write(opened.body().toBytes()),
          event -> new SluiceException("The cached reply holds an error."));
    }
    transfer
        .source()
        .timeout()
        .timeout(call.settings.streamIdleTimeout.toMillis(), TimeUnit.MILLISECONDS);
    return new ChunkReader(
        transfer.source(), event -> HttpStage.errorIn(call, transfer, opened.headers, event));
  }

  /** The next chunk, or null after the last. */
  @Nullable ChatChunk read() {
    lock.lock();
    try {
      while (whole == null && failure == null && call.abortReason() == null) {
        ChatChunk chunk = readOrRecover();
        if (chunk != null) {
          delivered = true;
          return chunk;
        }
      }
      endIfAborted();
      if (failure != null) {
        throw failure;
      }
      return null;
    } finally {
      lock.unlock();
      endIfAborted();
    }
  }

  private @Nullable ChatChunk readOrRecover() {
    Transfer transfer = exchange.transfer;
    try {
      if (transfer != null) {
        transfer.reading(true);
      }
      ChatChunk chunk = reader.next();
      if (chunk == null) {
        complete();
      }
      return chunk;
    } catch (IOException e) {
      recover(explain(requireNonNull(transfer), e));
    } catch (SluiceException e) {
      recover(
          transfer == null || e instanceof CallException
              ? e
              : new SluiceException(transfer.safe(String.valueOf(e.getMessage()))));
    } finally {
      if (transfer != null) {
        transfer.reading(false);
      }
    }
    return null;
  }

  private SluiceException explain(Transfer transfer, IOException fault) {
    if (fault instanceof SocketTimeoutException && call.abortReason() == null) {
      return new CallTimeoutException(
          "The stream was silent for "
              + call.settings.streamIdleTimeout.toMillis()
              + " ms. Raise streamIdleTimeout if the model thinks for longer.");
    }
    return HttpStage.explain(call, transfer, fault);
  }

  private void complete() {
    JsonObject body = exchange.fromCache ? exchange.body() : reader.assembled();
    if (exchange.transfer != null) {
      exchange.transfer.close();
    }
    exchange.end(body, null);
    whole = ChatCompletion.from(body, Receipt.of(call, exchange));
    pipeline.finish(call, exchange, null);
  }

  /** Until a chunk has been delivered, a broken stream is a failed attempt like any other. */
  private void recover(SluiceException cause) {
    breakOff(cause);
    if (delivered
        || call.abortReason() != null
        || !(cause instanceof CallException attemptFailure)) {
      fail(cause);
      return;
    }
    try {
      call.blocking = true;
      exchange = Stage.result(pipeline.reopen(call, attemptFailure));
      reader = readerOf(exchange);
      watch(onAborted);
    } catch (SluiceException last) {
      fail(last);
    }
  }

  private void breakOff(SluiceException cause) {
    if (exchange.transfer != null) {
      exchange.transfer.cancel();
      exchange.transfer.close();
    }
    exchange.end(null, cause);
  }

  private void fail(SluiceException cause) {
    failure =
        delivered && !(cause instanceof CallCancelledException)
            ? new IncompleteStreamException(reader.partialText(), cause)
            : cause;
    pipeline.finish(call, null, failure);
  }

  private void endIfAborted() {
    SluiceException reason = call.abortReason();
    if (reason != null && lock.tryLock()) {
      try {
        if (whole == null && failure == null) {
          breakOff(reason);
          fail(reason);
        }
      } finally {
        lock.unlock();
      }
    }
  }

  private boolean peek() {
    peeked = peeked != null ? peeked : read();
    return peeked != null;
  }

  @Override
  public Iterator<ChatChunk> iterator() {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return peek();
      }

      @Override
      public ChatChunk next() {
        ChatChunk chunk = peek() ? peeked : null;
        if (chunk == null) {
          throw new NoSuchElementException();
        }
        peeked = null;
        return chunk;
      }
    };
  }

  @Override
  public ChatCompletion completion() {
    while (peek()) {
      peeked = null;
    }
    return requireNonNull(whole);
  }

  @Override
  public void close() {
    if (!call.finished.get()) {
      call.abort(new CallCancelledException("The stream was closed before its end."));
    }
  }
}
