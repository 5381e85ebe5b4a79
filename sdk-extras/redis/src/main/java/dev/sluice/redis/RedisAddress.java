package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.time.Duration;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.providers.PooledConnectionProvider;

/**
 * A Redis URI, and the client that it leads to. The constructors used here are the ones that Jedis
 * 6 to 8 have in common, since Spring Boot imposes its own version.
 */
@SuppressWarnings("deprecation")
final class RedisAddress {
  static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** A single attempt needs none, and Jedis would report a missed one in place of the fault. */
  private static final Duration NO_DEADLINE = Duration.ofDays(1);

  // java.net.URI refuses hosts such as "app_redis", and quotes the password when it fails.
  private static final Pattern URI =
      Pattern.compile(
          "redis(?<tls>s)?://(?:(?:(?<user>[^:]*):)?(?<password>.*)@)?"
              + "(?<host>[\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(?<port>\\d{1,5}))?(?:/(?<db>\\d{1,5})?)?");

  private final HostAndPort server;
  private final JedisClientConfig config;

  RedisAddress(String uri) {
    Matcher parts = URI.matcher(uri);
    if (!parts.matches() || number(parts.group("port"), 0) > 65_535) {
      throw new IllegalArgumentException(
          "A Redis URI has the form redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE],"
              + " with rediss:// for TLS.");
    }
    server = new HostAndPort(parts.group("host"), number(parts.group("port"), 6379));
    DefaultJedisClientConfig.Builder builder =
        DefaultJedisClientConfig.builder()
            .timeoutMillis((int) TIMEOUT.toMillis())
            .user(decode(parts.group("user")))
            .password(decode(parts.group("password")))
            .database(number(parts.group("db"), 0));
    if (parts.group("tls") != null) {
      SSLParameters tls = new SSLParameters();
      tls.setEndpointIdentificationAlgorithm(
          "HTTPS"); // Older Jedis accepts any host's certificate.
      builder.ssl(true).sslParameters(tls);
    }
    config = builder.build();
  }

  private static int number(@Nullable String digits, int otherwise) {
    return digits == null ? otherwise : Integer.parseInt(digits);
  }

  private static @Nullable String decode(@Nullable String text) {
    if (text == null || text.isEmpty()) {
      return null;
    }
    try {
      return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException quotesThePassword) {
      throw new IllegalArgumentException("In a Redis URI, write a password's % as %25.");
    }
  }

  /** Connects, to the whole cluster if the server is part of one. */
  UnifiedJedis connect() {
    try (Connection probe = new Connection(server, config)) {
      return isCluster(probe)
          ? new JedisCluster(Set.of(server), config, 3, TIMEOUT)
          : new UnifiedJedis(new PooledConnectionProvider(server, config), 1, NO_DEADLINE);
    }
  }

  private static boolean isCluster(Connection probe) {
    try {
      probe.executeCommand(
          new CommandArguments(Protocol.Command.CLUSTER).add("KEYSLOT").add("sluice"));
      return true;
    } catch (JedisDataException e) {
      // A server that is loading or busy has not answered the question.
      String answer = String.valueOf(e.getMessage());
      if (answer.startsWith("ERR") || answer.startsWith("NOPERM")) {
        return false;
      }
      throw e;
    }
  }

  /** The URI without its user and password. */
  @Override
  public String toString() {
    int database = config.getDatabase();
    return (config.isSsl() ? "rediss://" : "redis://")
        + server
        + (database == 0 ? "" : "/" + database);
  }
}
