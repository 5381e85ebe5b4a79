package dev.sluice;

import static dev.sluice.Fixture.MODEL;
import static dev.sluice.Fixture.ask;
import static dev.sluice.Fixture.snapshot;
import static dev.sluice.Fixture.used;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.quota.Dimension;
import dev.sluice.quota.Organization;
import dev.sluice.quota.QuotaSnapshot;
import dev.sluice.quota.QuotaStore;
import dev.sluice.quota.QuotaStoreException;
import dev.sluice.quota.Rule;
import java.time.Duration;
import java.util.Base64;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** State that a release has stored must open, whole, in every later one. */
class StoredStateTest {
  @RegisterExtension final Fixture f = new Fixture();

  /**
   * Two calls of 100 + 50 tokens under a daily limit and a budget, a learned limit, and a pause.
   */
  private static final String FORMAT_1 =
      """
      AomrwKqozqntzQGA0N7o2WiA0N7o2WgGAAQAAAAAAACAwQOA0N7o2WgCCk1PTkVZClRPVEFMAAACWg5DRUlMSU5HgKjW
      uQcAAKD+CgCA0N7o2WgCAv7//////////wGg/goAAAAWZ3B0LTRvLW1pbmkAAIDQ3ujZaAD/ypSIt9T1hT2A0N7o2WgG
      EFJFUVVFU1RTDlJPTExJTkfAqQcAAloOQ0VJTElORwAAAAYAgNDe6NloAgKQiebo2WgGDFRPS0VOUw5ST0xMSU5HwKkH
      AAJaDkNFSUxJTkcAAADYBACA0N7o2WgCApCJ5ujZaNgEDFRPS0VOUw5ST0xMSU5HgPCyUgACWg5DRUlMSU5H0A8AANgE
      AIDQ3ujZaAIC0M+Ru9po2AQCAoAhgIkBgCEAAIClgwKAmQSApYMCAIDlAgAAAAAAAAAAAAAAgNDe6NloAgxUT0tFTlMO
      Uk9MTElOR8CpBwACWpBOEFBST1ZJREVSgNDe6NlogNDe6NlogNDe6NloAAACgNDe6NlogLHlB4C9hQSAvYMEgL2DBACA
      5QKA1YMOAIDlAgD+wAfAiOHo2WgEAsCI4ejZaACA0N7o2WgAAIAhgKWDAgZSUE3AiOHo2WjAn4Pp2WgCBgAAAvPh3MqX
      mseGeQ4AsLrg6Nlo
      """;

  private final class Bytes implements QuotaStore {
    volatile byte[] stored;

    Bytes(byte[] stored) {
      this.stored = stored;
    }

    @Override
    public synchronized void update(String key, Update update) {
      byte[] before = stored;
      stored = update.apply(before == null ? null : () -> before, f.time.instant()).bytes();
    }

    @Override
    public Set<String> keys() {
      return Set.of();
    }

    @Override
    public String name() {
      return "bytes";
    }
  }

  @Test
  void formatOneOpensWhole() {
    QuotaStore store = new Bytes(Base64.getMimeDecoder().decode(FORMAT_1));
    Sluice client =
        f.client(
            builder -> builder.store(store).organization(Organization.builder("acme").build()));

    assertThat(snapshot(client).models())
        .containsExactly(new QuotaSnapshot.Traffic(MODEL, 3, 300, 0, Duration.ofSeconds(20)));
    assertThat(used(client, Dimension.TPD)).isEqualTo(300);
    assertThat(used(client, Dimension.BUDGET)).isEqualTo(90_000);
    assertThat(snapshot(client).limits())
        .anyMatch(limit -> limit.source() == Rule.PROVIDER && limit.limit() == 5000);
  }

  @Test
  void laterFormatIsRefusedAndLeftAlone() {
    Bytes store = new Bytes(new byte[] {4, 0, 0});

    assertThatThrownBy(() -> f.client(builder -> builder.store(store)).chat().create(ask("Hi")))
        .isInstanceOf(QuotaStoreException.class)
        .hasMessageContainingAll("bytes", "format 2", "Upgrade");
    assertThat(store.stored).containsExactly(4, 0, 0);
  }
}
