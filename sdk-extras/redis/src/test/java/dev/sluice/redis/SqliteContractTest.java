package dev.sluice.redis;

import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class SqliteContractTest extends SharedStoreContract {
  @TempDir Path folder;

  @Override
  String address() {
    return folder.resolve("quota.db").toString();
  }
}
