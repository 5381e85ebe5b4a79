package dev.sluice.bulk;

import static java.util.Objects.requireNonNull;

import dev.sluice.json.JsonObject;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What an output has bought and spent, over all its runs. Opening it locks other runs out.
 *
 * <p>A write returns once it is on disk. One thread commits all waiting writes together, so that
 * hundreds of calls share each sync.
 */
final class Journal implements AutoCloseable {
  private static final int VERSION = 1;
  private static final int APPLICATION_ID = 0x536c4a6e;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Write(
      byte @Nullable [] key,
      byte @Nullable [] reply,
      long cost,
      long unconfirmed,
      CompletableFuture<Boolean> done) {}

  final Path file;
  private final Database db;
  private final BlockingQueue<Write> writes = new LinkedBlockingQueue<>();
  private final ExecutorService writer = Executors.newSingleThreadExecutor(Slots::daemon);
  private final AtomicLong unclaimed;
  private volatile @Nullable RuntimeException broken;

  private Journal(Database db, Path file) {
    this.db = db;
    this.file = file;
    db.query("PRAGMA locking_mode = EXCLUSIVE");
    if (db.number("SELECT count(*) FROM sqlite_master") > 0
        && (db.number("PRAGMA application_id") != APPLICATION_ID
            || db.number("PRAGMA user_version") != VERSION)) {
      throw new InputException(
          file + " is not a journal of this version of Sluice. Move it, or choose another output.");
    }
    db.query("PRAGMA journal_mode = WAL");
    db.update("PRAGMA synchronous = FULL");
    db.update("BEGIN EXCLUSIVE");
    db.update("PRAGMA application_id = " + APPLICATION_ID);
    db.update("PRAGMA user_version = " + VERSION);
    db.update("CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply BLOB NOT NULL)");
    db.update("CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value NOT NULL)");
    db.update("INSERT OR IGNORE INTO facts VALUES ('cost', 0), ('unconfirmed', 0)");
    db.update("COMMIT");
    unclaimed = new AtomicLong(db.number("SELECT count(*) FROM replies"));
  }

  /** Opens the journal. If there is none and {@code create} is false, an empty one stands in. */
  static Journal open(Path file, boolean create) throws IOException {
    if (create && !Files.exists(file)) {
      try {
        Files.createFile(file, ownerOnly(file));
      } catch (FileAlreadyExistsException e) {
        // Another run was quicker, and the lock decides between the two.
      }
    }
    Database db = Files.exists(file) ? Database.open(file) : Database.temporary();
    try {
      return new Journal(db, file);
    } catch (RuntimeException e) {
      db.close();
      throw e;
    }
  }

  static FileAttribute<?>[] ownerOnly(Path file) {
    return file.getFileSystem().supportedFileAttributeViews().contains("posix")
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))
        }
        : new FileAttribute<?>[0];
  }

  static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }

  /** What an earlier run recorded under this key. A run asks for each key once. */
  @Nullable JsonObject find(byte[] key) {
    if (hasUnclaimed()
        && db.query("SELECT reply FROM replies WHERE key = ?", key) instanceof byte[] reply) {
      unclaimed.decrementAndGet();
      return JsonObject.parse(reply);
    }
    return null;
  }

  /** Whether earlier runs recorded anything that this one has not come to. */
  boolean hasUnclaimed() {
    return unclaimed.get() > 0;
  }

  /** Billionths of a dollar that replies have reported. */
  long cost() {
    return db.number("SELECT value FROM facts WHERE name = 'cost'");
  }

  /** The most that calls without a recorded reply may have cost. */
  long unconfirmed() {
    return db.number("SELECT value FROM facts WHERE name = 'unconfirmed'");
  }

  @Nullable String fact(String name) {
    return (String) db.query("SELECT value FROM facts WHERE name = ?", name);
  }

  void fact(String name, String value) {
    db.update("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value);
  }

  void addUnconfirmed(long amount) {
    if (amount != 0) {
      write(new Write(null, null, 0, amount, new CompletableFuture<>()));
    }
  }

  /** Records a reply and, in the same step, changes both totals. */
  void record(byte @Nullable [] key, JsonObject reply, long cost, long unconfirmed) {
    write(new Write(key, reply.toBytes(), cost, unconfirmed, new CompletableFuture<>()));
  }

  private void write(Write write) {
    writes.add(write);
    writer.execute(this::commitWaiting);
    if (!write.done.join()) {
      throw requireNonNull(broken);
    }
  }

  private void commitWaiting() {
    List<Write> batch = new ArrayList<>();
    writes.drainTo(batch);
    try {
      // After a failure SQLite may have rolled back, so nothing more is written.
      if (!batch.isEmpty() && broken == null) {
        commit(batch);
      }
    } catch (RuntimeException | Error e) {
      broken = e instanceof RuntimeException failure ? failure : new IllegalStateException(e);
    }
    batch.forEach(write -> write.done.complete(broken == null));
  }

  private void commit(List<Write> batch) {
    long cost = 0;
    long unconfirmed = 0;
    db.update("BEGIN");
    for (Write write : batch) {
      cost += write.cost;
      unconfirmed += write.unconfirmed;
      if (write.key != null && write.reply != null) {
        db.update("INSERT OR REPLACE INTO replies VALUES (?, ?)", write.key, write.reply);
      }
    }
    db.update(
        "UPDATE facts SET value = value + iif(name = 'cost', ?, ?) WHERE name IN ('cost', 'unconfirmed')",
        cost,
        unconfirmed);
    db.update("COMMIT");
  }

  @Override
  public void close() {
    writer.shutdown();
    db.close();
  }
}
