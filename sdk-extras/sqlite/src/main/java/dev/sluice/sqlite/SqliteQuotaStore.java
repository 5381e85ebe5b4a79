package dev.sluice.sqlite;

import dev.sluice.SluiceException;
import dev.sluice.quota.QuotaStore;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/**
 * Shares quota between the processes of one machine through a file, which also carries daily limits
 * and budgets over a restart. The file must be on a local disk.
 */
public final class SqliteQuotaStore implements QuotaStore {
  /** "SLCQ", which tells a quota store from other databases. */
  private static final int APPLICATION_ID = 0x534c4351;

  private static final int FORMAT = 1;
  private static final Duration PATIENCE = Duration.ofSeconds(2);
  private static final long POLL_NANOS = 200_000;

  private final Path file;
  private final InstantSource time;
  private final Connection connection;
  private final ReentrantLock lock = new ReentrantLock(true);

  private SqliteQuotaStore(Path file, InstantSource time, Connection connection) {
    this.file = file;
    this.time = time;
    this.connection = connection;
  }

  /**
   * Opens a store. A missing file or folder is created, for its owner alone.
   *
   * @throws SluiceException if the file cannot be opened or holds something else
   */
  public static SqliteQuotaStore open(Path file) {
    return open(file, InstantSource.system());
  }

  /** As {@link #open(Path)}, on a test's clock. */
  public static SqliteQuotaStore open(Path file, InstantSource time) {
    Path path = file.toAbsolutePath().normalize();
    SqliteQuotaStore store = null;
    try {
      createPrivately(path);
      SQLiteConfig config = new SQLiteConfig();
      config.setBusyTimeout(0);
      config.setGetGeneratedKeys(false);
      // As a URI, so that a "?" in a file's name is not read as the start of options.
      store =
          new SqliteQuotaStore(path, time, config.createConnection("jdbc:sqlite:" + path.toUri()));
      store.prepare();
      return store;
    } catch (IOException | SQLException e) {
      if (store != null) {
        store.close();
      }
      String reason = e instanceof FileSystemException ? e.toString() : e.getMessage();
      throw new SluiceException(
          "Cannot use " + path + " as a quota store: " + reason + ". Choose another file.", e);
    }
  }

  private static void createPrivately(Path file) throws IOException {
    Path folder = file.getParent();
    if (folder != null && !Files.isDirectory(folder)) {
      Files.createDirectories(folder, permissions(file, "rwx------"));
    }
    try {
      // SQLite gives its -wal and -shm files the same permissions.
      Files.createFile(file, permissions(file, "rw-------"));
    } catch (FileAlreadyExistsException expected) {
      // Its owner may have opened it to a group on purpose.
    }
  }

  private static FileAttribute<?>[] permissions(Path file, String mode) {
    return file.getFileSystem().supportedFileAttributeViews().contains("posix")
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode))
        }
        : new FileAttribute<?>[0];
  }

  private void prepare() throws IOException {
    // Only reads, so that a file of another kind is left as it was found.
    boolean isNew = whenFree(this::isNew);
    whenFree(
        () -> {
          execute("PRAGMA journal_mode = WAL");
          // A commit then survives a killed process without waiting for the disk.
          return execute("PRAGMA synchronous = NORMAL");
        });
    if (isNew) {
      transaction(
          () -> {
            execute("PRAGMA application_id = " + APPLICATION_ID);
            execute("PRAGMA user_version = " + FORMAT);
            return execute(
                "CREATE TABLE IF NOT EXISTS quota"
                    + " (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires INTEGER NOT NULL)");
          });
    }
  }

  private boolean isNew() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row =
            statement.executeQuery(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                    + " FROM pragma_application_id, pragma_user_version")) {
      row.next();
      if (row.getInt(1) == 0 && row.getInt(3) == 0) {
        return true;
      }
      if (row.getInt(1) != APPLICATION_ID) {
        throw new SQLException("it is a database of another kind");
      }
      if (row.getInt(2) != FORMAT) {
        throw new SQLException(
            "it has format " + row.getInt(2) + ", and this Sluice reads " + FORMAT);
      }
      return false;
    }
  }

  @Override
  public void update(String key, Update update) throws IOException {
    transaction(
        () -> {
          Instant now = time.instant();
          State current = read(key, now);
          State next = update.apply(current, now);
          if (next != null) {
            if (current == null) {
              // The table grows only here, so this is the time to make room.
              execute("DELETE FROM quota WHERE expires <= " + now.toEpochMilli());
            }
            write(key, next, now);
          }
          return true;
        });
  }

  private @Nullable State read(String key, Instant now) throws SQLException {
    try (PreparedStatement select =
        connection.prepareStatement("SELECT state FROM quota WHERE key = ? AND expires > ?")) {
      select.setString(1, key);
      select.setLong(2, now.toEpochMilli());
      try (ResultSet row = select.executeQuery()) {
        if (!row.next()) {
          return null;
        }
        byte[] bytes = row.getBytes(1);
        return () -> bytes;
      }
    }
  }

  private void write(String key, State state, Instant now) throws SQLException {
    try (PreparedStatement upsert =
        connection.prepareStatement(
            "INSERT INTO quota VALUES (?1, ?2, ?3)"
                + " ON CONFLICT (key) DO UPDATE SET state = ?2, expires = ?3")) {
      upsert.setString(1, key);
      upsert.setBytes(2, state.bytes());
      upsert.setLong(
          3, state.keepFor().map(keep -> now.plus(keep).toEpochMilli()).orElse(Long.MAX_VALUE));
      upsert.executeUpdate();
    }
  }

  @Override
  public Set<String> keys() throws IOException {
    return whenFree(
        () -> {
          Set<String> keys = new TreeSet<>();
          try (Statement select = connection.createStatement();
              ResultSet rows =
                  select.executeQuery("SELECT key FROM quota WHERE expires > " + time.millis())) {
            while (rows.next()) {
              keys.add(rows.getString(1));
            }
          }
          return keys;
        });
  }

  @Override
  public String name() {
    return "SQLite file " + file;
  }

  @Override
  public void close() {
    lock.lock();
    try {
      connection.close();
    } catch (SQLException e) {
      throw new SluiceException("Cannot close " + name() + ": " + e.getMessage(), e);
    } finally {
      lock.unlock();
    }
  }

  private interface Work<T> {
    T run() throws SQLException;
  }

  private void transaction(Work<Boolean> work) throws IOException {
    whenFree(
        () -> {
          execute("BEGIN IMMEDIATE");
          boolean committed = false;
          try {
            work.run();
            execute("COMMIT");
            committed = true;
          } finally {
            if (!committed) {
              rollBack();
            }
          }
          return true;
        });
  }

  private void rollBack() {
    try {
      execute("ROLLBACK");
    } catch (SQLException alreadyRolledBack) {
      // SQLite does so itself when the disk is full, and that error is the one to report.
    }
  }

  /**
   * Runs {@code work} once no other process holds the file. SQLite's own wait backs off to 100 ms,
   * so a process that has waited keeps losing to one that has not; this one polls evenly.
   */
  private <T> T whenFree(Work<T> work) throws IOException {
    long start = System.nanoTime();
    lock.lock();
    try {
      while (true) {
        try {
          return work.run();
        } catch (SQLException e) {
          if (e.getErrorCode() != SQLiteErrorCode.SQLITE_BUSY.code) {
            throw new IOException(e.getMessage(), e);
          }
        }
        if (System.nanoTime() - start > PATIENCE.toNanos()) {
          throw new IOException("another process has held it for " + PATIENCE.toSeconds() + " s");
        }
        if (Thread.currentThread().isInterrupted()) {
          throw new InterruptedIOException("interrupted while another process held it");
        }
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(POLL_NANOS, 2 * POLL_NANOS));
      }
    } finally {
      lock.unlock();
    }
  }

  private boolean execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(sql);
    }
  }
}
