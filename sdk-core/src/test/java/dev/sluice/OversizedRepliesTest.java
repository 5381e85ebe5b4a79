package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.embeddings.EmbeddingRequest;
import dev.sluice.images.ImageRequest;
import dev.sluice.retry.BreakerPolicy;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.function.IntFunction;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

/** A client with a 128 MB heap, in a JVM of its own, against replies that would fill it. */
class OversizedRepliesTest {
  private static final int ENDLESS = Integer.MAX_VALUE;

  /** Just under the limit on a reply in that heap. */
  private static final int LARGE = 15_000_000;

  private static final String EVENT = "data: {'choices':[{'delta':{'content':'%s'}}]}\n\n";
  private static final String ANSWER = "{'choices':[{'message':{'content':'%s'}}]";

  private enum Body {
    ENDLESS_REPLY("raise -Xmx", "limit of 8 MiB"),
    ENDLESS_LINE("raise -Xmx", "limit of 8 MiB"),
    ENDLESS_EVENTS("raise -Xmx", "limit of 16 Mi characters"),
    ENDLESS_ERROR("HTTP 500", "HTTP 500"),
    GZIP_BOMB("raise -Xmx", "limit of 8 MiB"),
    DEEP("limit of 256", "limit of 256"),
    ZEROS("raise -Xmx", "raise -Xmx"),
    OBJECTS("raise -Xmx", "raise -Xmx"),
    KEYS("raise -Xmx", "raise -Xmx"),
    LONG_KEYS("limit of 1024", "limit of 1024"),
    WIDE_TEXT("raise -Xmx", "limit of 8 MiB"),
    PADDED_ERROR("Error inside HTTP 200", "Error inside HTTP 200"),
    FINE("fine", "fine");

    final String plain;
    final String streamed;

    Body(String plain, String streamed) {
      this.plain = plain;
      this.streamed = streamed;
    }
  }

  private static final List<Style> STYLES = List.of(Style.BLOCKING, Style.ASYNC, Style.STREAM);

  @Test
  void areRefusedClearlyAndTheNextCallWorks() throws Exception {
    HttpServer server =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0), 0);
    server.createContext("/", OversizedRepliesTest::serve);
    server.start();
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx128m",
                "-XX:+UseSerialGC",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                SmallHeap.class.getName(),
                "http://127.0.0.1:" + server.getAddress().getPort())
            .redirectErrorStream(true)
            .start();
    String output;
    try {
      output = new String(child.getInputStream().readAllBytes(), UTF_8);
    } finally {
      child.destroyForcibly();
      server.stop(0);
    }

    assertThat(output).doesNotContain("OutOfMemoryError");
    for (Body body : Body.values()) {
      for (Style style : STYLES) {
        assertThat(line(output, body + " " + style))
            .contains(style == Style.STREAM ? body.streamed : body.plain)
            .endsWith("then 0 in flight, fine");
      }
    }
    assertThat(line(output, "image")).isEqualTo("image: 5242880");
    assertThat(line(output, "1024 vectors")).isEqualTo("1024 vectors: 1536");
    assertThat(line(output, "2048 vectors")).contains("Ask for less in one call, or raise -Xmx");
  }

  private static String line(String output, String name) {
    return output.lines().filter(line -> line.startsWith(name + ":")).findFirst().orElse(output);
  }

  static final class SmallHeap {
    public static void main(String[] args) {
      // With one slot, a call that kept it would shut out the next.
      try (Sluice client =
          Sluice.builder()
              .baseUrl(args[0])
              .maxConcurrency(1)
              .maxAttempts(1)
              .maxWait(Duration.ZERO)
              .breaker(BreakerPolicy.OFF)
              .build()) {
        for (Body body : Body.values()) {
          for (Style style : STYLES) {
            System.out.printf(
                "%s %s: %s, then %s in flight, %s%n",
                body,
                style,
                chat(client, style, body),
                Fixture.snapshot(client).inFlight(),
                chat(client, style, Body.FINE));
          }
        }
        ImageRequest image = ImageRequest.builder("gpt-image-1").prompt("A weir").build();
        System.out.println(
            "image: "
                + outcome(
                    () -> client.images().generate(image).images().get(0).bytes().get().length));
        for (int count : List.of(1024, 2048)) {
          EmbeddingRequest texts =
              EmbeddingRequest.builder("text-embedding-3-small")
                  .input(Collections.nCopies(count, "text"))
                  .encodingFormat("base64")
                  .build();
          CallOptions options = CallOptions.builder().header("Count", "" + count).build();
          System.out.println(
              count
                  + " vectors: "
                  + outcome(
                      () -> client.embeddings().create(texts, options).vectors().get(0).length));
        }
      }
    }

    private static String chat(Sluice client, Style style, Body body) {
      CallOptions options = CallOptions.builder().header("Body", body.name()).build();
      return outcome(() -> style.start(client, Fixture.ask("Hello"), options).get());
    }

    private static String outcome(Callable<Object> call) {
      try {
        return call.call().toString();
      } catch (Exception e) {
        Throwable cause = e instanceof ExecutionException ? e.getCause() : e;
        return cause instanceof SluiceException ? cause.getMessage() : "" + cause.getClass();
      }
    }
  }

  private static void serve(HttpExchange exchange) throws IOException {
    exchange.getRequestBody().readAllBytes();
    // A connection that is used again waits 40 ms for each small reply of this server's.
    exchange.getResponseHeaders().add("Connection", "close");
    try (exchange) {
      switch (exchange.getRequestURI().getPath()) {
        case "/images/generations" ->
            send(
                exchange,
                200,
                "{'data':[{'b64_json':'",
                "A".repeat((5 << 20) * 4 / 3 + 1),
                1,
                "'}]}");
        case "/embeddings" -> {
          String vector = "{'embedding':'" + "A".repeat(1536 * 4 * 4 / 3) + "'}";
          int count = Integer.parseInt(exchange.getRequestHeaders().getFirst("Count"));
          send(exchange, 200, "{'data':[" + vector, "," + vector, count - 1, "]}");
        }
        default -> serveChat(exchange);
      }
    }
  }

  private static void serveChat(HttpExchange exchange) throws IOException {
    boolean streamed = exchange.getRequestHeaders().getFirst("Accept").contains("event-stream");
    String open = streamed ? "data: {'choices':[],'x':" : "{'choices':[],'x':";
    int size = streamed ? LARGE / 2 : LARGE;
    String filler = "x".repeat(10_000);
    switch (Body.valueOf(exchange.getRequestHeaders().getFirst("Body"))) {
      case ENDLESS_REPLY -> send(exchange, 200, "{'x':'", filler, ENDLESS, "");
      case ENDLESS_LINE -> send(exchange, 200, "data: ", filler, ENDLESS, "");
      case ENDLESS_EVENTS ->
          send(exchange, 200, "", EVENT.formatted("x".repeat(250)).repeat(50), ENDLESS, "");
      case ENDLESS_ERROR -> send(exchange, 500, "", filler, ENDLESS, "");
      case GZIP_BOMB -> sendBomb(exchange, open);
      case DEEP -> send(exchange, 200, open, "[".repeat(100_000), 1, "\n\n");
      case ZEROS -> send(exchange, 200, open + "[", "0,".repeat(5_000), size / 10_000, "0]}\n\n");
      case OBJECTS ->
          send(exchange, 200, open + "[", "{},".repeat(5_000), size / 15_000, "0]}\n\n");
      case KEYS -> send(exchange, 200, open + "{", keys(size, i -> "" + i), 1, "'':0}}\n\n");
      case LONG_KEYS -> {
        String prefix = exchange.getRemoteAddress().getPort() + filler.repeat(4);
        send(exchange, 200, open + "{", keys(size, i -> prefix + i), 1, "'':0}}\n\n");
      }
      // One such character doubles the memory that a string takes.
      case WIDE_TEXT -> send(exchange, 200, open + "'", filler, LARGE / 10_000, "水'}\n\n");
      case PADDED_ERROR ->
          send(exchange, 200, open + "[", "{'a':'水'},".repeat(1_000), 110, "0],'error':'No.'}\n\n");
      case FINE ->
          send(
              exchange,
              200,
              streamed ? EVENT.formatted("fine") : ANSWER.formatted("fine"),
              "",
              0,
              streamed ? "data: [DONE]\n\n" : "}");
    }
  }

  private static String keys(int size, IntFunction<String> key) {
    StringBuilder fields = new StringBuilder();
    for (int i = 0; fields.length() < size; i++) {
      fields.append('\'').append(key.apply(i)).append("':'a',");
    }
    return fields.toString();
  }

  /** A megabyte that expands to a gigabyte. */
  private static void sendBomb(HttpExchange exchange, String open) throws IOException {
    exchange.getResponseHeaders().add("Content-Encoding", "gzip");
    exchange.sendResponseHeaders(200, 0);
    try (OutputStream gzip = new GZIPOutputStream(exchange.getResponseBody(), 512, true)) {
      gzip.write(bytes(open));
      byte[] spaces = bytes(" ".repeat(1 << 20));
      for (int i = 0; i < 1024; i++) {
        gzip.write(spaces);
        gzip.flush();
        exchange.getResponseBody().flush();
      }
    }
  }

  /** Writing ends with an exception when the client hangs up. */
  private static void send(
      HttpExchange exchange, int status, String start, String part, int times, String end)
      throws IOException {
    exchange.sendResponseHeaders(status, 0);
    OutputStream body = exchange.getResponseBody();
    body.write(bytes(start));
    byte[] repeated = bytes(part);
    for (int i = 0; i < times; i++) {
      body.write(repeated);
    }
    body.write(bytes(end));
  }

  private static byte[] bytes(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }
}
