package dev.sluice.micrometer;

import dev.sluice.errors.CallCancelledException;
import dev.sluice.errors.CallException;
import dev.sluice.quota.QuotaExceededException;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Bounds the values of one tag, since a model's or a tenant's name can come from a user. */
final class TagValues {
  private static final int MAX_VALUES = 100;
  private static final int MAX_LENGTH = 128;

  private final Set<String> seen = ConcurrentHashMap.newKeySet();

  /** The value itself if it is among the first hundred, and else "other". */
  String of(String value) {
    return seen.contains(value) || admit(value) ? value : "other";
  }

  private synchronized boolean admit(String value) {
    if (seen.size() < MAX_VALUES && value.length() <= MAX_LENGTH) {
      seen.add(value);
    }
    return seen.contains(value);
  }

  static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** Why a call failed, in one of a fixed set of words. */
  static String errorType(Throwable error) {
    if (error instanceof CallException failure) {
      return of(failure.kind());
    }
    if (error instanceof QuotaExceededException) {
      return "refused";
    }
    return error instanceof CallCancelledException ? "cancelled" : "other";
  }
}
