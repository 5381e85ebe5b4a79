package dev.sluice.redis;

import dev.sluice.Sluice;
import dev.sluice.quota.Limits;
import dev.sluice.quota.Organization;
import dev.sluice.quota.QuotaStore;
import dev.sluice.sqlite.SqliteQuotaStore;
import java.io.IOException;
import java.nio.file.Path;

/** A process that takes every slot and then keeps the store busy until it is killed. */
final class Pod {
  static final Organization.Builder ORGANIZATION =
      Fleet.acme(Limits.builder().rpd(3)).maxConcurrency(2);

  private Pod() {}

  static QuotaStore open(String address) {
    return address.startsWith("redis://")
        ? RedisQuotaStore.connect(address)
        : SqliteQuotaStore.open(Path.of(address));
  }

  static Process start(String address, String baseUrl) throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return new ProcessBuilder(
            java,
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            Pod.class.getName(),
            address,
            baseUrl)
        .redirectErrorStream(true)
        .start();
  }

  public static void main(String[] arguments) {
    Sluice client =
        Sluice.builder()
            .baseUrl(arguments[1])
            .organization(ORGANIZATION.build())
            .store(open(arguments[0]))
            .build();
    Fleet.acquire(client);
    Fleet.acquire(client);
    // Printing fails once the test is gone, so that this process cannot outlive it.
    while (!System.out.checkError()) {
      System.out.println("holding");
      Fleet.sync(client);
    }
  }
}
