package dev.sluice;

import static dev.sluice.Fixture.acme;
import static dev.sluice.Fixture.ask;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.events.SluiceEvent;
import dev.sluice.quota.Limits;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okio.Buffer;
import okio.BufferedSink;
import okio.BufferedSource;
import okio.Okio;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** OkHttp would resend these by itself, behind the quota's back. */
class RefusedHttp2RequestTest {
  private static final int DATA = 0;
  private static final int HEADERS = 1;
  private static final int RST_STREAM = 3;
  private static final int SETTINGS = 4;
  private static final int GOAWAY = 7;
  private static final int END_STREAM = 1;
  private static final int END_HEADERS = 4;
  private static final int REFUSED_STREAM = 7;
  private static final int STATUS_200 = 0x88;

  @RegisterExtension final Fixture f = new Fixture();
  private final List<Duration> arrivals = new CopyOnWriteArrayList<>();

  @ParameterizedTest
  @CsvSource({
    "true, BLOCKING", "true, ASYNC", "true, STREAM",
    "false, BLOCKING", "false, ASYNC", "false, STREAM"
  })
  void isRetriedAndPassesTheQuotaAgain(boolean goAway, Style style) throws Exception {
    OkHttpClient http2 =
        new OkHttpClient.Builder().protocols(List.of(Protocol.H2_PRIOR_KNOWLEDGE)).build();
    try (ServerSocket server =
        new ServerSocket(0, 0, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
      new Thread(() -> accept(server, goAway)).start();
      Sluice client =
          f.client(
              builder ->
                  builder
                      .baseUrl("http://127.0.0.1:" + server.getLocalPort())
                      .httpClient(http2)
                      .organization(acme(Limits.builder().rpm(1)).build()));

      String text = f.time.runUntil(style.start(client, ask("Hello"), CallOptions.DEFAULT));

      assertThat(text).isEqualTo("Hi");
      assertThat(f.events(SluiceEvent.Retrying.class)).hasSize(1);
      assertThat(arrivals).hasSize(2);
      assertThat(arrivals.get(1).minus(arrivals.get(0)))
          .isGreaterThanOrEqualTo(Duration.ofMinutes(1));
    } finally {
      http2.connectionPool().evictAll();
    }
  }

  private void accept(ServerSocket server, boolean goAway) {
    try {
      while (true) {
        Socket socket = server.accept();
        new Thread(() -> serve(socket, goAway)).start();
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  /** Just enough HTTP/2 to turn the first request down as unprocessed, and answer the next. */
  private void serve(Socket socket, boolean goAway) {
    try (socket) {
      socket.setTcpNoDelay(true);
      BufferedSource in = Okio.buffer(Okio.source(socket));
      BufferedSink out = Okio.buffer(Okio.sink(socket));
      in.skip(24); // The preface.
      write(out, SETTINGS, 0, 0, new Buffer());
      while (true) {
        int lengthAndType = in.readInt();
        int flags = in.readByte();
        int stream = in.readInt();
        in.skip(lengthAndType >>> 8);
        if ((lengthAndType & 0xff) == DATA && (flags & END_STREAM) != 0) {
          arrivals.add(f.time.elapsed());
          answer(out, stream, goAway);
        }
      }
    } catch (IOException closed) {
      // The client has hung up.
    }
  }

  private void answer(BufferedSink out, int stream, boolean goAway) throws IOException {
    if (arrivals.size() > 1) {
      String reply = "{\"choices\":[{\"message\":{\"content\":\"Hi\"}}]}";
      write(out, HEADERS, END_HEADERS, stream, new Buffer().writeByte(STATUS_200));
      write(out, DATA, END_STREAM, stream, new Buffer().writeUtf8(reply));
    } else if (goAway) {
      write(out, GOAWAY, 0, 0, new Buffer().writeLong(0)); // No stream was processed; no error.
    } else {
      write(out, RST_STREAM, 0, stream, new Buffer().writeInt(REFUSED_STREAM));
    }
  }

  private static void write(BufferedSink out, int type, int flags, int stream, Buffer payload)
      throws IOException {
    out.writeInt((int) payload.size() << 8 | type).writeByte(flags).writeInt(stream);
    out.writeAll(payload);
    out.flush();
  }
}
