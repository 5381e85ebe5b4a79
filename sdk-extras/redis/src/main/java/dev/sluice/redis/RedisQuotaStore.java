package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.SluiceException;
import dev.sluice.quota.QuotaStore;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Shares quota across machines through Redis or Valkey. All time comes from the server.
 *
 * <p>An update is a compare-and-swap: one round trip while this process is alone on a key,
 * otherwise two. When processes collide, the one that has waited longest goes next.
 */
public final class RedisQuotaStore implements QuotaStore {
  private static final byte[] SWAP = script();
  private static final long DONE = 0;
  private static final long STALE = 1;

  // The braces put both of an organization's keys on one node of a cluster.
  private static final String PREFIX = "sluice:{";
  private static final String STATE = "}:state";
  private static final String TURN = "}:turn";

  /** Starts every stamp, so that another layout of the keys is refused and not overwritten. */
  private static final String FORMAT = "1:";

  /** How long the server's time may be carried forward on this machine's timer. */
  private static final long FRESH_NANOS = 1_000_000_000;

  private static final long POLL_NANOS = 200_000;
  private static final int MAX_REMEMBERED = 1_000;

  /** A state as Redis held it at a moment of its own clock. */
  private record Seen(String stamp, @Nullable State state, long serverMicros, long localNanos) {
    boolean isFresh() {
      return System.nanoTime() - localNanos < FRESH_NANOS;
    }

    Instant now() {
      return Instant.EPOCH
          .plus(serverMicros, ChronoUnit.MICROS)
          .plusNanos(System.nanoTime() - localNanos);
    }
  }

  /** What an update left, and whether no other process had written since the one before it. */
  private record Last(Seen after, boolean alone) {}

  private final @Nullable RedisAddress address;
  private final AtomicReference<@Nullable UnifiedJedis> client;
  private final Map<String, Last> lastUpdates = new ConcurrentHashMap<>();
  private final String stampPrefix = FORMAT + UUID.randomUUID() + ":";
  private final AtomicLong updates = new AtomicLong();
  private volatile boolean closed;

  private RedisQuotaStore(@Nullable RedisAddress address, @Nullable UnifiedJedis client) {
    this.address = address;
    this.client = new AtomicReference<>(client);
  }

  /**
   * A store at {@code redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]}, or {@code rediss://} for
   * TLS. For a cluster, name any node. It connects at first use, so an app can start while Redis is
   * down.
   *
   * @throws IllegalArgumentException if the URI has another form
   */
  public static RedisQuotaStore connect(String uri) {
    return new RedisQuotaStore(new RedisAddress(uri), null);
  }

  /**
   * A store on the app's own Jedis client: pooled, cluster or Sentinel. Give the client timeouts of
   * a few seconds at most. Closing the store leaves it open.
   */
  public static RedisQuotaStore of(UnifiedJedis client) {
    return new RedisQuotaStore(null, requireNonNull(client, "client"));
  }

  @Override
  public void update(String key, Update update) throws IOException {
    // Removed until the update is done: after a failure nobody knows what Redis holds.
    Last last = lastUpdates.remove(key);
    // Computing on a remembered state saves a round trip, but is wasted work among rivals.
    Seen guess = last != null && last.alone && last.after.isFresh() ? last.after : null;
    Last done = swap(key, update, last == null ? "" : last.after.stamp, guess);
    if (lastUpdates.size() >= MAX_REMEMBERED) {
      lastUpdates.clear();
    }
    lastUpdates.put(key, done);
  }

  private Last swap(String key, Update update, String leftStamp, @Nullable Seen seen)
      throws IOException {
    List<byte[]> keys = List.of(bytes(PREFIX + key + STATE), bytes(PREFIX + key + TURN));
    String stamp = stampPrefix + updates.incrementAndGet();
    long start = System.nanoTime();
    for (int round = 0; ; round++) {
      State next = seen == null ? null : update.apply(seen.state, seen.now());
      byte[] written = next == null ? null : next.bytes();
      long age = System.nanoTime() - start;
      List<byte[]> arguments = new ArrayList<>();
      arguments.add(bytes(seen == null ? "unknown" : seen.stamp));
      arguments.add(bytes(stamp));
      arguments.add(bytes(age / 1_000));
      if (next != null) {
        arguments.add(written);
        arguments.add(bytes(next.keepFor().map(keep -> Math.max(1, keep.toMillis())).orElse(0L)));
      }
      List<?> reply = (List<?>) call(redis -> redis.eval(SWAP, keys, arguments));
      long outcome = (Long) reply.get(0);
      long now = (Long) reply.get(1);
      if (outcome == DONE && seen != null) {
        Seen after =
            written == null
                ? new Seen(seen.stamp, seen.state, now, System.nanoTime())
                : new Seen(stamp, () -> written, now, System.nanoTime());
        return new Last(after, seen.stamp.equals(leftStamp));
      }
      // A first use may spend long on connecting, which is no reason to give up.
      if (round > 2 && age > RedisAddress.TIMEOUT.toNanos()) {
        throw new IOException("other processes kept it busy for " + age / 1_000_000 + " ms");
      }
      seen = outcome == STALE ? seen(reply, now) : null;
      if (seen == null) {
        awaitTurn();
      }
    }
  }

  private Seen seen(List<?> reply, long now) {
    String stamp = new String((byte[]) reply.get(2), UTF_8);
    byte[] state = (byte[]) reply.get(3);
    if (!stamp.isEmpty() && !stamp.startsWith(FORMAT)) {
      throw new SluiceException(
          name() + " holds quota in a format that this Sluice cannot read. Upgrade Sluice.");
    }
    return new Seen(stamp, stamp.isEmpty() ? null : () -> state, now, System.nanoTime());
  }

  private static void awaitTurn() throws InterruptedIOException {
    LockSupport.parkNanos(POLL_NANOS);
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("interrupted while waiting for a turn");
    }
  }

  @Override
  public Set<String> keys() throws IOException {
    Set<String> keys = new TreeSet<>();
    for (String name :
        call(
            redis -> redis.scanIteration(1_000, PREFIX + "*" + STATE).collect(new ArrayList<>()))) {
      keys.add(name.substring(PREFIX.length(), name.length() - STATE.length()));
    }
    return keys;
  }

  @Override
  public String name() {
    return address == null ? "Redis (the app's own client)" : "Redis at " + address;
  }

  @Override
  public void close() {
    closed = true;
    UnifiedJedis open = client.getAndSet(null);
    if (open != null && address != null) {
      open.close();
    }
  }

  private <T> T call(Function<UnifiedJedis, T> command) throws IOException {
    try {
      return command.apply(client());
    } catch (JedisAccessControlException e) {
      // Waiting does not mend a wrong password.
      throw new SluiceException(
          name() + " refused access: " + e.getMessage() + " Check the user and the password.", e);
    } catch (JedisException e) {
      throw new IOException(reason(e), e);
    }
  }

  private UnifiedJedis client() throws IOException {
    if (client.get() == null && address != null && !closed) {
      UnifiedJedis connected = address.connect();
      if (!client.compareAndSet(null, connected) || closed) {
        connected.close();
      }
    }
    UnifiedJedis current = client.get();
    if (current == null || closed) {
      throw new IOException("the store is closed");
    }
    return current;
  }

  /** Jedis keeps the fault itself under layers such as "No more attempts left". */
  private static String reason(Throwable failure) {
    Throwable inner =
        failure.getSuppressed().length > 0 ? failure.getSuppressed()[0] : failure.getCause();
    return inner == null || inner.getMessage() == null
        ? String.valueOf(failure.getMessage())
        : reason(inner);
  }

  private static byte[] bytes(Object value) {
    return value.toString().getBytes(UTF_8);
  }

  private static byte[] script() {
    try (InputStream in = requireNonNull(RedisQuotaStore.class.getResourceAsStream("swap.lua"))) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
