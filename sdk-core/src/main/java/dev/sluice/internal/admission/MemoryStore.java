package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.quota.QuotaStore;
import java.lang.ref.WeakReference;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The default store: one lock a key, and no encoding. */
public final class MemoryStore implements QuotaStore {
  private static final Map<InstantSource, MemoryStore> BY_CLOCK = new WeakHashMap<>();

  private static final class Cell {
    final ReentrantLock lock = new ReentrantLock();
    @Nullable State state;
    long updatedAt;
    boolean dropped;
  }

  private final ConcurrentMap<String, Cell> cells = new ConcurrentHashMap<>();
  private final Supplier<Instant> clock;
  private volatile int sweepAtSize = 64;

  /** A store of its own, which no other client sees. */
  public MemoryStore(Supplier<Instant> clock) {
    this.clock = clock;
  }

  /** The store that every client on this clock shares. */
  public static MemoryStore sharedOn(InstantSource clock) {
    synchronized (BY_CLOCK) {
      MemoryStore store = BY_CLOCK.get(clock);
      if (store == null) {
        // Clients hold the clock. Were the store to hold it too, neither would ever be collected.
        WeakReference<InstantSource> weak = new WeakReference<>(clock);
        store = new MemoryStore(() -> requireNonNull(weak.get()).instant());
        BY_CLOCK.put(clock, store);
      }
      return store;
    }
  }

  @Override
  public void update(String key, Update update) {
    while (!tryUpdate(cells.computeIfAbsent(key, unseen -> new Cell()), update)) {
      Thread.onSpinWait();
    }
    if (cells.size() >= sweepAtSize) {
      sweep();
    }
  }

  /** False if a sweep dropped the cell first. */
  private boolean tryUpdate(Cell cell, Update update) {
    cell.lock.lock();
    try {
      if (cell.dropped) {
        return false;
      }
      Instant now = clock.get();
      State next = update.apply(hasExpired(cell, now) ? null : cell.state, now);
      if (next != null) {
        cell.state = next;
        cell.updatedAt = now.toEpochMilli();
      }
      return true;
    } finally {
      cell.lock.unlock();
    }
  }

  private static boolean hasExpired(Cell cell, Instant now) {
    long idle = now.toEpochMilli() - cell.updatedAt;
    // Working out a ledger's lifetime is too slow for every call.
    return cell.state == null
        || (idle >= 1000
            && cell.state.keepFor().filter(keep -> idle >= keep.toMillis()).isPresent());
  }

  private void sweep() {
    Instant now = clock.get();
    cells.forEach(
        (key, cell) -> {
          if (cell.lock.tryLock()) {
            try {
              if (hasExpired(cell, now)) {
                cell.dropped = true;
                cells.remove(key, cell);
              }
            } finally {
              cell.lock.unlock();
            }
          }
        });
    sweepAtSize = Math.max(64, 2 * cells.size());
  }

  @Override
  public Set<String> keys() {
    sweep();
    return Set.copyOf(cells.keySet());
  }

  @Override
  public String name() {
    return "memory";
  }

  @Override
  public boolean isInMemory() {
    return true;
  }
}
