package dev.sluice.testkit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import mockwebserver3.MockResponse;
import mockwebserver3.MockResponseBody;
import okhttp3.Headers;
import okio.BufferedSink;
import okio.Utf8;
import org.jspecify.annotations.Nullable;

/** Puts one reply on the wire, with its delays, holds and cuts. Runs on the connection's thread. */
final class Delivery {
  private final Connection connection = Connection.current();
  private final Request request;
  private final Reply reply;
  private final @Nullable VirtualTime time;
  private final BooleanSupplier closing;
  private final Runnable onEnd;
  private boolean ended;

  Delivery(
      Request request,
      Reply reply,
      @Nullable VirtualTime time,
      BooleanSupplier closing,
      Runnable onEnd) {
    this.request = request;
    this.reply = reply;
    this.time = time;
    this.closing = closing;
    this.onEnd = onEnd;
  }

  /** Sends {@code parts} as events if {@code stream}, and otherwise as they are. */
  MockResponse send(Duration latency, Headers.Builder headers, List<String> parts, boolean stream) {
    request.answered(reply.status);
    headers.set("Content-Type", stream ? "text/event-stream" : "application/json");
    headers.set("openai-processing-ms", Long.toString(latency.toMillis()));
    if (!pause(latency) || (reply.held && !await(reply.released)) || reply.status == 0) {
      connection.drop();
      end();
      return new MockResponse.Builder().build();
    }
    long length = stream ? -1 : Utf8.size(parts.get(0));
    headers.set(
        stream ? "Transfer-Encoding" : "Content-Length",
        stream ? "chunked" : Long.toString(length));
    reply.headers.forEach((name, value) -> headers.removeAll(name).addUnsafeNonAscii(name, value));
    if (length == 0 || (!stream && reply.holdAfter < 0)) {
      end();
    }
    MockResponseBody body =
        new MockResponseBody() {
          @Override
          public long getContentLength() {
            return length;
          }

          @Override
          public void writeTo(BufferedSink sink) throws IOException {
            try {
              write(sink, parts, stream);
            } finally {
              end();
            }
          }
        };
    return new MockResponse.Builder()
        .code(reply.status)
        .body(body)
        .headers(headers.build())
        .build();
  }

  private void write(BufferedSink sink, List<String> parts, boolean stream) throws IOException {
    for (int sent = 0; sent <= parts.size(); sent++) {
      if (sent == reply.holdAfter || sent == reply.cutAfter) {
        sink.flush();
        if ((sent == reply.holdAfter && !await(reply.released)) || sent == reply.cutAfter) {
          connection.drop();
          return;
        }
      }
      if (sent < parts.size() && stream) {
        String event = "data: " + parts.get(sent) + "\n\n";
        sink.writeHexadecimalUnsignedLong(Utf8.size(event))
            .writeUtf8("\r\n")
            .writeUtf8(event)
            .writeUtf8("\r\n");
      } else if (sent < parts.size()) {
        sink.writeUtf8(parts.get(sent));
      }
    }
    end(); // Before the last bytes leave, or the client's next call could count as concurrent.
    sink.writeUtf8(stream ? "0\r\n" : "").flush();
  }

  private void end() {
    if (!ended) {
      ended = true;
      onEnd.run();
    }
  }

  private boolean pause(Duration latency) {
    if (latency.isZero()) {
      return true;
    }
    Future<?> over =
        time == null
            ? new CompletableFuture<Boolean>()
                .completeOnTimeout(true, latency.toNanos(), NANOSECONDS)
            : time.schedule(() -> {}, latency.toNanos(), NANOSECONDS);
    try {
      return await(over);
    } finally {
      over.cancel(false);
    }
  }

  /** Returns false if the client hung up, or the simulator closed, first. */
  private boolean await(Future<?> event) {
    try {
      while (!closing.getAsBoolean()) {
        if (happensSoon(event)) {
          return true;
        } else if (connection.hungUp()) {
          request.abandoned();
          break;
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }

  /** The only place where a reply under way lets virtual time move. */
  private boolean happensSoon(Future<?> event) throws InterruptedException {
    working(-1);
    try {
      event.get(100, MILLISECONDS);
      return true;
    } catch (TimeoutException | ExecutionException e) {
      return false;
    } finally {
      working(1);
    }
  }

  private void working(int change) {
    if (time != null) {
      time.working(change);
    }
  }
}
