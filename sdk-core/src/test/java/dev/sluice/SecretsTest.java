package dev.sluice;

import static dev.sluice.Fixture.MODEL;
import static dev.sluice.Fixture.acme;
import static dev.sluice.Fixture.ask;
import static dev.sluice.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.events.SluiceEvent;
import dev.sluice.quota.Limits;
import dev.sluice.retry.BreakerPolicy;
import dev.sluice.testkit.Reply;
import dev.sluice.testkit.Simulator;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;
import okhttp3.OkHttpClient;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecretsTest {
  @RegisterExtension final Fixture f = new Fixture();

  private static final String KEY = "zebra9Quartz+7/Lantern=41";

  @ParameterizedTest
  @EnumSource
  void keyThatTheServerEchoesAppearsNowhere(Style style) {
    var log = f.log();
    Sluice client =
        f.client(builder -> builder.apiKey(KEY).maxAttempts(2).breaker(BreakerPolicy.OFF));
    StringWriter seen = new StringWriter();
    for (Reply echo :
        List.of(
            Reply.error(401, KEY, "Bad key " + KEY).header("x-request-id", KEY),
            Reply.raw(500, "<p>" + KEY),
            Reply.raw(200, "{\"a\":" + KEY + "}"),
            Reply.raw(200, "{\"error\":\"" + KEY + "\"}"),
            Reply.raw(200, "{\"" + KEY + "\":1}"),
            Reply.events("{\"error\":{\"message\":\"" + KEY + "\"}}"),
            Reply.events(KEY),
            Reply.text("ok").header("x-echo", "Bearer " + KEY))) {
      f.server().respond(request -> echo);
      CompletableFuture<String> call =
          style.start(client, ask("a private prompt"), CallOptions.DEFAULT);
      f.time.runUntil(
          call.handle(
              (text, error) -> {
                Optional.ofNullable(error)
                    .ifPresent(thrown -> thrown.printStackTrace(new PrintWriter(seen)));
                return text;
              }));
    }
    f.events(SluiceEvent.Ended.class)
        .forEach(
            ended -> seen.append(ended.reply().map(info -> info.headers().toString()).orElse("")));
    log.forEach(line -> seen.append(line.getFormattedMessage()));

    assertThat(seen + " " + f.events + client + client.quota().snapshotOfStore())
        .contains("Bad key")
        .doesNotContain("zebra9Quartz")
        .doesNotContain("private prompt");
  }

  @Test
  void keyNeverFollowsARedirect() {
    Simulator elsewhere = f.server();
    f.server(server -> server)
        .enqueue(Reply.raw(307, "").header("Location", elsewhere.baseUrl() + "/chat/completions"));

    assertThatThrownBy(
            () ->
                f.client(builder -> builder.httpClient(new OkHttpClient()))
                    .chat()
                    .create(ask("Hi")))
        .hasMessageContaining("edirect");
    assertThat(elsewhere.requestCount()).isZero();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "http://gateway.invalid/v1",
        "http://127.0.0.1.invalid/v1",
        "http://localhost.invalid/v1"
      })
  void keyIsNotGivenToPlainHttpBeyondLoopbackUnlessAsked(String url) {
    assertThatThrownBy(() -> Sluice.builder().baseUrl(url).apiKey(KEY).build())
        .hasMessageContaining("allowPlainHttp");
    Sluice.builder().baseUrl(url).apiKey(KEY).allowPlainHttp(true).build().close();
    try (Sluice keyless = Sluice.builder().baseUrl(url).build()) {
      // Taking a permit sends nothing, but checks the key as a call would.
      assertThatThrownBy(
              () -> keyless.quota().acquire(MODEL, 1, 1, CallOptions.builder().apiKey(KEY).build()))
          .hasMessageContaining("allowPlainHttp");
    }
  }

  @Test
  void pastedKeyIsTrimmedAndTextCannotBreakAHeaderOrALogLine() {
    f.client(builder -> builder.apiKey(" " + KEY + "\r\n").header("X-Team", "search"))
        .chat()
        .create(ask("Hi"));

    assertThat(f.server().requests().get(0).header("Authorization")).contains("Bearer " + KEY);
    assertThat(f.server().requests().get(0).header("X-Team")).contains("search");
    assertThatThrownBy(() -> Sluice.builder().apiKey(KEY + "\nX: 1"))
        .hasMessageContaining("line break")
        .hasMessageNotContaining(KEY);
    Sluice client =
        f.client(
            builder ->
                builder.organization(acme(Limits.builder().tpm(10)).consumerShare(0.5).build()));
    assertThat(
            refusal(
                () ->
                    client
                        .quota()
                        .acquire(MODEL, 7, 0, CallOptions.builder().consumer("a\nFORGED").build())))
        .hasMessageContaining("a FORGED");
  }

  @Test
  void localServerGetsNoKeyAndNoUpgradeHeaderAndASupplierIsAskedEachTime() {
    AtomicInteger tokens = new AtomicInteger();
    f.client(builder -> builder.apiKey("")).chat().create(ask("Hi"));
    Sluice azure =
        f.client(
            builder ->
                builder
                    .provider(Provider.AZURE)
                    .tokenSupplier(() -> "token-" + tokens.incrementAndGet()));
    azure.chat().create(ask("Hi"));
    azure.chat().create(ask("Hi"));

    assertThat(f.server().requests())
        .allMatch(request -> request.header("Upgrade").isEmpty())
        .extracting(request -> request.header("Authorization").orElse("none"))
        .containsExactly("none", "Bearer token-1", "Bearer token-2");
  }

  @Test
  void proxyGetsItsPasswordAndTheOriginOnlyTheKey() throws Exception {
    HeldCertificate certificate =
        new HeldCertificate.Builder().addSubjectAlternativeName("localhost").build();
    HandshakeCertificates tls =
        new HandshakeCertificates.Builder()
            .heldCertificate(certificate)
            .addTrustedCertificate(certificate.certificate())
            .build();
    try (MockWebServer proxy = new MockWebServer()) {
      proxy.useHttps(tls.sslSocketFactory());
      proxy.enqueue(
          new MockResponse.Builder()
              .inTunnel()
              .code(407)
              .addHeader("Proxy-Authenticate", "Basic realm=\"office\"")
              .build());
      proxy.enqueue(new MockResponse.Builder().inTunnel().build());
      proxy.enqueue(
          new MockResponse.Builder()
              .body("{\"choices\":[{\"message\":{\"content\":\"through\"}}]}")
              .build());
      proxy.start(InetAddress.getLoopbackAddress(), 0);
      Sluice client =
          f.client(
              builder ->
                  builder
                      .baseUrl("https://localhost:" + proxy.getPort() + "/v1")
                      .apiKey(KEY)
                      .maxAttempts(1)
                      .proxy("127.0.0.1", proxy.getPort(), "ann", "hunter2")
                      .httpClient(
                          new OkHttpClient.Builder()
                              .sslSocketFactory(tls.sslSocketFactory(), tls.trustManager())
                              .build()));

      assertThat(client.chat().create(ask("Hi")).text()).isEqualTo("through");

      proxy.takeRequest();
      RecordedRequest connect = proxy.takeRequest();
      RecordedRequest origin = proxy.takeRequest();
      assertThat(connect.getHeaders().get("Proxy-Authorization"))
          .isEqualTo("Basic YW5uOmh1bnRlcjI=");
      assertThat(connect.getHeaders().get("Authorization")).isNull();
      assertThat(origin.getHeaders().get("Authorization")).isEqualTo("Bearer " + KEY);
      assertThat(origin.getHeaders().get("Proxy-Authorization")).isNull();
    }
  }
}
