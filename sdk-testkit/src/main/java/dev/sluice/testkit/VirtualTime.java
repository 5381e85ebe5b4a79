package dev.sluice.testkit;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A clock and a scheduler that move only when the test says so. Thread-safe.
 *
 * <p>Tasks, even those given to {@link #execute}, run on the thread that moves the clock. Waits
 * that make no progress for 30 real seconds end in an {@link AssertionError}, not a hang.
 */
public final class VirtualTime extends AbstractExecutorService
    implements InstantSource, ScheduledExecutorService {
  private static final long FOREVER = Long.MAX_VALUE / 4;
  private static final Duration FAR = Duration.ofMinutes(5);

  private final TreeSet<Task<?>> tasks = new TreeSet<>();
  private final AtomicInteger working = new AtomicInteger();
  private Instant origin;
  private long nanos;
  private long scheduled;
  private boolean shutdown;

  /** Starts at midnight UTC on 1 January 2027. */
  public VirtualTime() {
    this(Instant.ofEpochSecond(1_798_761_600));
  }

  public VirtualTime(Instant start) {
    origin = start;
  }

  @Override
  public synchronized Instant instant() {
    return origin.plusNanos(nanos);
  }

  /** How far time has advanced. Jumps do not count. */
  public synchronized Duration elapsed() {
    return Duration.ofNanos(nanos);
  }

  /** Runs the tasks due within {@code duration} in order, each with the clock at its own time. */
  public void advance(Duration duration) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException("Time advances forwards; use jump to set the clock back");
    }
    long target = elapsed().plus(duration).toNanos();
    for (Task<?> task = takeDue(target); task != null; task = takeDue(target)) {
      task.run();
    }
  }

  /** Sets the wall clock forwards or back, as a time server might. Tasks keep their delays. */
  public synchronized void jump(Duration offset) {
    origin = origin.plus(offset);
  }

  /**
   * Moves from task to task until {@code done} holds. The clock moves only while other threads are
   * at rest, so a real HTTP exchange in flight takes no virtual time.
   */
  public void runUntil(BooleanSupplier done) {
    Patience patience = new Patience("the awaited condition, with no task left to run");
    while (!done.getAsBoolean()) {
      Duration delay = nextDelay().orElse(null);
      if (delay == null) {
        patience.pause();
        continue;
      }
      // A far task is most often a timeout, and firing one early does the most harm.
      if (delay.isZero()
          || (Rest.await(() -> working.get() > 0, done, delay.compareTo(FAR) >= 0)
              && nextDelay().equals(Optional.of(delay)))) {
        advance(delay);
        patience.renew();
      }
    }
  }

  /**
   * Runs until the future is done, and returns its result.
   *
   * @throws RuntimeException the future's own exception; a checked one is wrapped
   */
  public <T> T runUntil(Future<T> future) {
    runUntil(future::isDone);
    try {
      return future.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException own ? own : new CompletionException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CompletionException(e);
    }
  }

  /** Runs blocking code on a thread of its own, moving time until it returns. */
  public <T> T call(Callable<T> blocking) {
    FutureTask<T> task = new FutureTask<>(blocking);
    Thread thread = new Thread(task, "virtual-time-call");
    thread.setDaemon(true);
    thread.start();
    return runUntil(task);
  }

  /** Runs what is due now and waits for other threads to come to rest. The clock stays put. */
  public void settle() {
    do {
      advance(Duration.ZERO);
      Rest.await(() -> working.get() > 0, () -> false, false);
    } while (nextDelay().equals(Optional.of(Duration.ZERO)));
  }

  /** Waits until some thread has scheduled a task due within {@code limit}; returns its delay. */
  public Duration awaitTaskWithin(Duration limit) {
    Patience patience = new Patience("a task due within " + limit);
    while (true) {
      Optional<Duration> delay = nextDelay();
      if (delay.isPresent() && delay.get().compareTo(limit) <= 0) {
        return delay.get();
      }
      patience.pause();
    }
  }

  /** The time until the earliest task, if there is one. */
  public synchronized Optional<Duration> nextDelay() {
    return tasks.isEmpty()
        ? Optional.empty()
        : Optional.of(Duration.ofNanos(Math.max(0, tasks.first().due - nanos)));
  }

  /** How many tasks are waiting. Cancelled ones are dropped at once. */
  public synchronized int pendingTasks() {
    return tasks.size();
  }

  /** Counts threads doing real work that the clock should wait for. */
  void working(int change) {
    working.addAndGet(change);
  }

  private synchronized @Nullable Task<?> takeDue(long target) {
    Task<?> task = tasks.isEmpty() || tasks.first().due > target ? null : tasks.pollFirst();
    nanos = Math.max(nanos, task == null ? target : task.due);
    return task;
  }

  private synchronized <V> Task<V> add(Task<V> task, long delayNanos) {
    if (shutdown) {
      throw new RejectedExecutionException("This VirtualTime is shut down");
    }
    task.due = nanos + Math.min(FOREVER, Math.max(0, delayNanos));
    task.order = ++scheduled;
    tasks.add(task);
    return task;
  }

  @Override
  public void execute(Runnable command) {
    var unused = schedule(command, 0, NANOSECONDS);
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable command, long delay, TimeUnit unit) {
    return schedule(Executors.callable(command), delay, unit);
  }

  @Override
  public <V> ScheduledFuture<V> schedule(Callable<V> callable, long delay, TimeUnit unit) {
    return add(new Task<>(callable, 0), unit.toNanos(delay));
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(
      Runnable command, long delay, long period, TimeUnit unit) {
    if (period <= 0) {
      throw new IllegalArgumentException("The period must be positive");
    }
    return add(new Task<>(Executors.callable(command), unit.toNanos(period)), unit.toNanos(delay));
  }

  /** The same as a fixed rate, since tasks take no virtual time. */
  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable command, long delay, long period, TimeUnit unit) {
    return scheduleAtFixedRate(command, delay, period, unit);
  }

  @Override
  public synchronized void shutdown() {
    shutdown = true;
  }

  @Override
  public synchronized List<Runnable> shutdownNow() {
    shutdown = true;
    List<Runnable> dropped = new ArrayList<>(tasks);
    tasks.clear();
    return dropped;
  }

  @Override
  public synchronized boolean isShutdown() {
    return shutdown;
  }

  @Override
  public synchronized boolean isTerminated() {
    return shutdown && tasks.isEmpty();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) {
    return isTerminated();
  }

  private final class Task<V> extends FutureTask<V> implements ScheduledFuture<V> {
    private final long period;
    private long due;
    private long order;

    Task(Callable<V> callable, long period) {
      super(callable);
      this.period = period;
    }

    @Override
    public void run() {
      if (period == 0) {
        super.run();
      } else if (runAndReset()) {
        synchronized (VirtualTime.this) {
          if (!shutdown && !isCancelled()) {
            var unused = add(this, period);
          }
        }
      }
    }

    /** Never interrupts: the running thread is the test's own. */
    @Override
    public boolean cancel(boolean interrupt) {
      synchronized (VirtualTime.this) {
        tasks.remove(this);
        return super.cancel(false);
      }
    }

    @Override
    public long getDelay(TimeUnit unit) {
      synchronized (VirtualTime.this) {
        return unit.convert(due - nanos, NANOSECONDS);
      }
    }

    @Override
    public int compareTo(Delayed other) {
      if (other instanceof VirtualTime.Task<?> task) {
        return due != task.due ? Long.compare(due, task.due) : Long.compare(order, task.order);
      }
      return Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
    }
  }
}
