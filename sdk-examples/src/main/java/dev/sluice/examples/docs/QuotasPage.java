package dev.sluice.examples.docs;

import dev.sluice.CallOptions;
import dev.sluice.Sluice;
import dev.sluice.chat.ChatRequest;
import dev.sluice.chat.Usage;
import dev.sluice.quota.Budget;
import dev.sluice.quota.Limits;
import dev.sluice.quota.Organization;
import dev.sluice.quota.Permit;
import dev.sluice.quota.Priority;
import dev.sluice.quota.QuotaExceededException;
import java.time.Duration;
import java.util.function.Supplier;

/** The code of the page on quotas. */
final class QuotasPage {
  private QuotasPage() {}

  static void organization(String key, String tenantKey, ChatRequest request) {
    Organization acme =
        Organization.builder("acme")
            .limits("gpt-4o-mini", Limits.builder().rpm(500).tpm(200_000).rpd(10_000).build())
            .limits("gpt-image-1", Limits.builder().ipm(5).build())
            .defaultLimits(Limits.builder().tokens(5_000, Duration.ofSeconds(10)).build())
            .budget(Budget.daily(20))
            .consumerShare(0.7)
            .build();
    Sluice client = Sluice.builder().apiKey(key).organization(acme).build();

    CallOptions tenant =
        CallOptions.builder()
            .apiKey(tenantKey)
            .consumer("tenant-a")
            .priority(Priority.HIGH)
            .build();
    client.chat().create(request, tenant);
  }

  static void refusal(Sluice client, ChatRequest request) {
    try {
      client.chat().create(request, CallOptions.builder().maxWait(Duration.ZERO).build());
    } catch (QuotaExceededException e) {
      System.out.println(e.rule() + " " + e.dimension() + ", retry after " + e.retryAfter());
    }
  }

  static void permit(
      Sluice client, long promptTokens, long maxOutputTokens, Supplier<Usage> callAnotherSdk) {
    try (Permit permit = client.quota().acquire("gpt-4o-mini", promptTokens, maxOutputTokens)) {
      Usage usage = callAnotherSdk.get();
      permit.settle(usage.promptTokens(), usage.completionTokens());
    }
  }
}
