package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.ledger.Plan;
import dev.sluice.internal.ledger.Scope;
import dev.sluice.quota.Priority;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * One organization's waiting calls. Each gets a turn when it arrives, by start-time fair queuing
 * over tokens, so that finding the next never looks at the whole queue.
 */
final class WaitingRoom {
  /** The calls of one priority to one pool. */
  static final class Lane {
    final String pool;
    final Priority priority;
    final Map<LineKey, Line> lines = new HashMap<>();
    private final Map<String, Turns> consumers = new HashMap<>();
    private double currentTurn;
    private int activeConsumers;
    private int size;

    /** When it last sent a call, in grants and in time; lanes of one priority alternate. */
    long servedAtGrant;

    long servedAt;

    /** How much higher priorities have been served since. */
    int passedOver;

    /** Whether it last waited for a slot, which calls to any pool compete for. */
    boolean needsSlot;

    Lane(String pool, Priority priority, long now) {
      this.pool = pool;
      this.priority = priority;
      servedAt = now;
    }
  }

  /** Calls in a lane that the same rules hold back, so that only the first needs checking. */
  static final class Line {
    final Lane lane;
    final LineKey key;
    final TreeSet<Waiter> waiters = new TreeSet<>();

    Line(Lane lane, LineKey key) {
      this.lane = lane;
      this.key = key;
    }
  }

  private record LineKey(List<Scope> scopes, Slots slots) {
    // Written out because a record's own equals costs tens of milliseconds at start-up.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof LineKey that && slots == that.slots && scopes.equals(that.scopes);
    }

    @Override
    public int hashCode() {
      return scopes.hashCode();
    }
  }

  private static final class Turns {
    double next;
    int waiting;
  }

  final List<Lane> lanes = new ArrayList<>();
  long grants;
  private long arrivals;

  void add(Waiter waiter) {
    Plan plan = waiter.claim.plan();
    Lane lane = lane(plan.pool.model(), plan.priority, waiter.since);
    Turns turns = lane.consumers.computeIfAbsent(waiter.consumer, consumer -> new Turns());
    if (Double.isNaN(waiter.turn)) {
      waiter.arrival = ++arrivals;
      waiter.turn = waiter.isRetry ? lane.currentTurn : Math.max(lane.currentTurn, turns.next);
      turns.next = Math.max(turns.next, waiter.turn) + waiter.cost();
    } else {
      turns.next = Math.max(turns.next, waiter.turn + waiter.cost());
    }
    lane.activeConsumers += turns.waiting++ == 0 ? 1 : 0;
    lane.size++;
    Line line =
        lane.lines.computeIfAbsent(
            new LineKey(plan.scopes(), waiter.slots), key -> new Line(lane, key));
    line.waiters.add(waiter);
    waiter.line = line;
  }

  private Lane lane(String pool, Priority priority, long now) {
    for (Lane lane : lanes) {
      if (lane.priority == priority && lane.pool.equals(pool)) {
        return lane;
      }
    }
    Lane lane = new Lane(pool, priority, now);
    lanes.add(lane);
    return lane;
  }

  /** Takes a waiter out, if it is still here. */
  void remove(Waiter waiter, boolean granted) {
    Line line = waiter.line;
    if (line == null) {
      return;
    }
    waiter.line = null;
    if (waiter.waited) {
      waiter.slots.leaveQueue();
    }
    if (waiter.timer != null) {
      waiter.timer.cancel(false);
    }
    Lane lane = line.lane;
    line.waiters.remove(waiter);
    if (line.waiters.isEmpty()) {
      lane.lines.remove(line.key);
    }
    if (--lane.size == 0) {
      lanes.remove(lane);
      return;
    }
    if (granted) {
      // Turns pass even when only newcomers are served, or a stream of them would starve the rest.
      lane.currentTurn =
          Math.max(waiter.turn, lane.currentTurn + waiter.cost() / (lane.activeConsumers + 1));
    }
    Turns turns = requireNonNull(lane.consumers.get(waiter.consumer));
    if (--turns.waiting == 0) {
      lane.activeConsumers--;
      turns.next = granted ? waiter.turn + waiter.cost() : 0;
    }
    if (lane.consumers.size() > 2 * lane.size + 64) {
      lane.consumers.values().removeIf(idle -> idle.waiting == 0);
    }
  }

  List<Waiter> everyone() {
    List<Waiter> all = new ArrayList<>();
    lanes.forEach(lane -> lane.lines.values().forEach(line -> all.addAll(line.waiters)));
    return all;
  }

  Map<String, Integer> sizeByPool() {
    Map<String, Integer> sizes = new HashMap<>();
    lanes.forEach(lane -> sizes.merge(lane.pool, lane.size, Integer::sum));
    return sizes;
  }
}
