package dev.sluice.bulk;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;

/**
 * What the rest of a job would take. Replies in the journal are not counted.
 *
 * @param failures rows that would fail whatever the provider says
 * @param outputTokens a guess: the length asked for, or else half of each cap
 * @param cost US dollars, with that guess; empty if a model has no price
 * @param maxCost US dollars if every reply fills its cap; empty if that is unknown
 * @param bindingLimit in words; empty if no limit known to the client makes the job wait
 * @param time how long that limit makes it wait
 */
public record Forecast(
    long rows,
    long failures,
    long calls,
    long promptTokens,
    long outputTokens,
    Optional<BigDecimal> cost,
    Optional<BigDecimal> maxCost,
    Optional<String> bindingLimit,
    Duration time) {}
