package dev.sluice.internal.http;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.InstantSource;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import okhttp3.Connection;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Response;

/**
 * Passes over pooled connections that the server has closed, before anything is written to them.
 * Servers often close after 5 s, OkHttp looks only after 10, and a request that fails once it is
 * written must count as an attempt that may have been billed.
 */
final class StaleConnections {
  private static final long FRESH_MILLIS = 1_000;

  private static final class Stale extends IOException {
    private static final long serialVersionUID = 1L;
  }

  private final Map<Connection, Long> lastUsed = Collections.synchronizedMap(new WeakHashMap<>());

  private final InstantSource clock;

  private StaleConnections(InstantSource clock) {
    this.clock = clock;
  }

  static void avoidIn(OkHttpClient.Builder builder, InstantSource clock) {
    builder
        .addInterceptor(StaleConnections::tryNext)
        .addNetworkInterceptor(new StaleConnections(clock)::check);
  }

  private static Response tryNext(Interceptor.Chain chain) throws IOException {
    while (true) {
      try {
        return chain.proceed(chain.request());
      } catch (Stale closed) {
        // Each round uses up one pooled connection, and a new one is never stale.
      }
    }
  }

  private Response check(Interceptor.Chain chain) throws IOException {
    Connection connection = requireNonNull(chain.connection());
    if (connection.protocol() == Protocol.HTTP_2
        || connection.protocol() == Protocol.H2_PRIOR_KNOWLEDGE) {
      return chain.proceed(chain.request());
    }
    Long since = lastUsed.get(connection);
    if (since != null && clock.millis() - since > FRESH_MILLIS && isClosed(connection.socket())) {
      connection.socket().close();
      throw new Stale();
    }
    Response response = chain.proceed(chain.request());
    lastUsed.put(connection, clock.millis());
    return response;
  }

  private static boolean isClosed(Socket socket) {
    try {
      int timeout = socket.getSoTimeout();
      socket.setSoTimeout(1);
      try {
        // An idle connection has nothing to say but goodbye.
        int unused = socket.getInputStream().read();
        return true;
      } catch (SocketTimeoutException silent) {
        socket.setSoTimeout(timeout);
        return false;
      }
    } catch (IOException broken) {
      return true;
    }
  }
}
