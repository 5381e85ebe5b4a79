package dev.sluice.redis;

import dev.sluice.internal.admission.MemoryStore;
import dev.sluice.quota.QuotaStore;
import java.time.Instant;

class MemoryContractTest extends StoreContract {
  private final QuotaStore memory = new MemoryStore(Instant::now);

  @Override
  QuotaStore open() {
    return memory;
  }
}
