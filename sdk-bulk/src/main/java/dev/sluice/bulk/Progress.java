package dev.sluice.bulk;

import java.math.BigDecimal;
import java.util.Optional;

/**
 * How far a run has come. Money is in US dollars, over all runs of the output.
 *
 * @param rows all rows of the input
 * @param done rows with a result, from this run or an earlier one
 * @param replies replies that this run has bought
 * @param tokens the tokens that those replies reported
 * @param cost what replies have reported; a model with no price adds nothing
 * @param unconfirmedCost the most that calls whose replies were lost may have added
 * @param waitingFor why calls are backing off, if they are
 */
public record Progress(
    long rows,
    long done,
    long failed,
    long replies,
    long tokens,
    BigDecimal cost,
    BigDecimal unconfirmedCost,
    Optional<String> waitingFor) {
  /** Rows that are neither done nor failed. */
  public long pending() {
    return Math.max(0, rows - done - failed);
  }
}
