package dev.sluice.cli;

import dev.sluice.quota.Limits;
import dev.sluice.quota.Organization;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Rate limits, for each model. */
final class LimitOptions {
  @Option(names = "--rpm", paramLabel = "N", description = "Limit on requests a minute.")
  @Nullable Long rpm;

  @Option(names = "--tpm", paramLabel = "N", description = "Limit on tokens a minute.")
  @Nullable Long tpm;

  @Option(names = "--rpd", paramLabel = "N", description = "Limit on requests a day.")
  @Nullable Long rpd;

  @Option(names = "--tpd", paramLabel = "N", description = "Limit on tokens a day.")
  @Nullable Long tpd;

  void apply(LongConsumer setRpm, LongConsumer setTpm, LongConsumer setRpd, LongConsumer setTpd) {
    Optional.ofNullable(rpm).ifPresent(setRpm::accept);
    Optional.ofNullable(tpm).ifPresent(setTpm::accept);
    Optional.ofNullable(rpd).ifPresent(setRpd::accept);
    Optional.ofNullable(tpd).ifPresent(setTpd::accept);
  }

  /** Puts these limits in place of the organization's limits of the same kind, for every model. */
  Organization over(Organization organization) {
    if (rpm == null && tpm == null && rpd == null && tpd == null) {
      return organization;
    }
    Organization.Builder changed = organization.toBuilder();
    organization
        .limits()
        .forEach((model, limits) -> changed.limits(model, over(limits.toBuilder())));
    return changed
        .defaultLimits(
            over(organization.defaultLimits().map(Limits::toBuilder).orElseGet(Limits::builder)))
        .build();
  }

  private Limits over(Limits.Builder limits) {
    apply(limits::rpm, limits::tpm, limits::rpd, limits::tpd);
    return limits.build();
  }
}
