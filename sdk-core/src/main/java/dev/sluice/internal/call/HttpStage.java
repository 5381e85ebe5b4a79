package dev.sluice.internal.call;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.SluiceException;
import dev.sluice.errors.ApiException;
import dev.sluice.internal.args.Arguments;
import dev.sluice.internal.dialect.Errors;
import dev.sluice.internal.dialect.Requests;
import dev.sluice.internal.http.Transfer;
import dev.sluice.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import okhttp3.Headers;
import okhttp3.Request;
import okhttp3.Response;

/** Sends one attempt, and reads its reply or leaves its stream open. */
final class HttpStage implements Stage {
  @Override
  public CompletableFuture<Exchange> run(Call call) {
    return call.runBlocking(() -> send(call));
  }

  private static Exchange send(Call call) {
    Endpoint endpoint = call.endpoint;
    String secret = secretOf(call);
    JsonObject body =
        call.route == Route.CHAT
            ? Requests.adaptChat(endpoint.provider, call.body, call.streamed)
            : call.body;
    Transfer transfer =
        new Transfer(
            endpoint.http,
            request(call, secret),
            call.route == Route.MODELS ? null : body.toBytes(),
            secret,
            attemptMillis(call));
    call.onAbort(transfer::cancel);
    call.options.beforeSend().ifPresent(Runnable::run);
    boolean keepOpen = false;
    try {
      Response response = transfer.execute(requireNonNull(call.attempt.lease)::sending);
      Headers headers = withoutKey(response.headers(), transfer);
      call.attempt.headers = headers;
      call.attempt.receivedAt = endpoint.settings.clock.millis();
      if (!response.isSuccessful()) {
        throw Errors.parse(
            endpoint.provider,
            response.code(),
            headers,
            transfer.readErrorBody(),
            secret,
            call.settings.clock.instant());
      }
      keepOpen = call.streamed;
      return keepOpen
          ? new Exchange(call, headers, null, transfer)
          : new Exchange(call, headers, parse(call, transfer, headers), null);
    } catch (IOException e) {
      throw explain(call, transfer, e);
    } finally {
      call.attempt.sent = transfer.wasSent();
      transfer.reading(false);
      if (!keepOpen) {
        transfer.close();
      }
    }
  }

  /** A timeout that the user sets is not cut short by the default for an attempt. */
  private static long attemptMillis(Call call) {
    Duration set = call.settings.attemptTimeout;
    return set != null ? set.toMillis() : call.timeout() != null ? Long.MAX_VALUE : 600_000;
  }

  private static String secretOf(Call call) {
    Supplier<String> tokens = call.endpoint.settings.tokenSupplier;
    if (!call.caller.key().isEmpty()) {
      return call.caller.key();
    }
    if (tokens == null && call.endpoint.needsKey()) {
      throw new SluiceException(
          call.endpoint.name
              + " needs an API key. Set apiKey on the client or the call. Nothing was sent.");
    }
    return tokens == null ? "" : Arguments.headerValue(tokens.get(), "The supplied token");
  }

  private static Request.Builder request(Call call, String secret) {
    Endpoint endpoint = call.endpoint;
    Caller caller = call.caller;
    Request.Builder request =
        new Request.Builder()
            .url(endpoint.urlOf(call.route, call.model))
            .header("User-Agent", "sluice-java")
            .header("Accept", call.streamed ? "text/event-stream" : "application/json");
    if (!caller.key().isEmpty()) {
      request.header(endpoint.provider.authHeader(), endpoint.provider.authPrefix() + secret);
    } else if (!secret.isEmpty()) {
      request.header("Authorization", "Bearer " + secret);
    }
    if (caller.organizationId() != null) {
      request.header("OpenAI-Organization", caller.organizationId());
    }
    if (caller.projectId() != null) {
      request.header("OpenAI-Project", caller.projectId());
    }
    // A fallback sends another request, which must not pass for a repeat of the first.
    String idempotencyKey = call.options.idempotencyKey().orElse(null);
    if (idempotencyKey != null) {
      request.header(
          "Idempotency-Key",
          call.fallbacksUsed == 0
              ? idempotencyKey
              : idempotencyKey + "-fallback-" + call.fallbacksUsed);
    }
    endpoint.settings.headers.forEach(request::header);
    if (endpoint == call.home) {
      call.options.headers().forEach(request::header);
    }
    return request;
  }

  private static Headers withoutKey(Headers headers, Transfer transfer) {
    Headers clean = headers;
    for (int i = 0; i < headers.size(); i++) {
      if (!transfer.hideKey(headers.value(i)).equals(headers.value(i))) {
        clean = clean.newBuilder().removeAll(headers.name(i)).build();
      }
    }
    return clean;
  }

  private static JsonObject parse(Call call, Transfer transfer, Headers headers)
      throws IOException {
    byte[] bytes = transfer.readBody();
    JsonObject body;
    try {
      // Some servers list their models as a bare array.
      String list = call.route == Route.MODELS ? new String(bytes, UTF_8).strip() : "";
      body =
          list.startsWith("[")
              ? JsonObject.parse("{\"data\":" + list + "}")
              : JsonObject.parse(bytes);
    } catch (SluiceException e) {
      throw new SluiceException(
          "The reply from "
              + call.endpoint.name
              + " cannot be read. "
              + transfer.safe(String.valueOf(e.getMessage())));
    }
    if (Errors.isError(body)) {
      throw errorIn(call, transfer, headers, body);
    }
    return body;
  }

  /** The error that a 200 holds, as its body or as an event. */
  static ApiException errorIn(Call call, Transfer transfer, Headers headers, JsonObject body) {
    return Errors.parse(
        call.endpoint.provider,
        200,
        headers,
        body.toString(),
        transfer.secret(),
        call.settings.clock.instant());
  }

  static SluiceException explain(Call call, Transfer transfer, IOException fault) {
    call.abortIfInterrupted();
    SluiceException aborted = call.abortReason();
    return aborted != null ? aborted : transfer.explain(fault, call.endpoint.name);
  }
}
