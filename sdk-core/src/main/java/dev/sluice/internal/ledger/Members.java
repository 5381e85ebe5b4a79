package dev.sluice.internal.ledger;

import java.util.ArrayList;
import java.util.List;

/** The processes that share a ledger, with the calls that each has in flight. */
public final class Members {
  /** How long to remember a silent member's last write, in case it never heard that it landed. */
  static final long MEMORY_MILLIS = 3_600_000;

  private static final class Member {
    final long id;
    long stamp;
    long inFlight;
    long leaseUntil;

    Member(long id) {
      this.id = id;
    }
  }

  private final List<Member> members = new ArrayList<>();

  Members() {}

  /** The stamp of this member's last write; 0 if there is none. */
  public long stampOf(long id) {
    for (Member member : members) {
      if (member.id == id) {
        return member.stamp;
      }
    }
    return 0;
  }

  /** Records a member's state. Its calls count until its lease ends. */
  public void report(long id, long stamp, long inFlight, long leaseUntil) {
    Member mine = null;
    for (Member member : members) {
      mine = member.id == id ? member : mine;
    }
    if (mine == null) {
      mine = new Member(id);
      members.add(mine);
    }
    mine.stamp = stamp;
    mine.inFlight = inFlight;
    mine.leaseUntil = leaseUntil;
  }

  /** The calls in flight over all members. */
  public long inFlight(long now) {
    long calls = 0;
    for (Member member : members) {
      calls += member.leaseUntil > now ? member.inFlight : 0;
    }
    return calls;
  }

  /** Whether a member other than this one holds a lease. */
  boolean hasLiveOthers(long id, long now) {
    return members.stream().anyMatch(member -> member.id != id && member.leaseUntil > now);
  }

  void forgetSilent(long now) {
    for (int i = members.size() - 1; i >= 0; i--) {
      if (members.get(i).leaseUntil < now - MEMORY_MILLIS) {
        members.remove(i);
      }
    }
  }

  void write(Bytes.Writer out) {
    out.numbers(members.size());
    for (Member member : members) {
      out.numbers(member.id, member.stamp, member.inFlight, member.leaseUntil);
    }
  }

  void read(Bytes.Reader in) {
    for (long left = in.number(); left > 0; left--) {
      report(in.number(), in.number(), in.number(), in.number());
    }
  }
}
