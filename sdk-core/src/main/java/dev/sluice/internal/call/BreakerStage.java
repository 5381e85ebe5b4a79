package dev.sluice.internal.call;

import dev.sluice.errors.ApiException;
import dev.sluice.errors.CallException;
import dev.sluice.errors.CircuitOpenException;
import dev.sluice.errors.ErrorKind;
import dev.sluice.events.SluiceEvent;
import dev.sluice.internal.dialect.SafeText;
import java.util.concurrent.CompletableFuture;
import org.slf4j.LoggerFactory;

/** Fails an attempt locally while its model keeps failing. */
record BreakerStage(Stage next) implements Stage {
  @Override
  public CompletableFuture<Exchange> run(Call call) {
    Breakers.Breaker breaker = call.endpoint.breakers.of(call.model);
    if (breaker == null) {
      return next.run(call);
    }
    boolean probe;
    try {
      probe = breaker.acquire();
    } catch (CircuitOpenException open) {
      call.attempt.awaitsProbes = breaker.isProbing();
      return CompletableFuture.failedFuture(open);
    }
    return next.run(call)
        .whenComplete(
            (exchange, failure) -> {
              if (failure != null
                  && (call.abortReason() != null || !isOutage(Stage.unwrap(failure)))) {
                breaker.ignored(probe);
              } else if (failure == null
                  ? breaker.succeeded(probe)
                  : breaker.failed(probe, failure)) {
                boolean open = failure != null || !probe;
                LoggerFactory.getLogger(BreakerStage.class)
                    .warn(
                        "The circuit breaker for {} at {} {}",
                        SafeText.of(call.model, "", 100),
                        call.endpoint.name,
                        open ? "opened" : "closed");
                call.emit(
                    info ->
                        new SluiceEvent.BreakerChanged(info, call.endpoint.name, call.model, open));
              }
            });
  }

  private static boolean isOutage(Throwable failure) {
    if (failure instanceof ApiException error) {
      return error.kind() == ErrorKind.SERVER && error.status() / 100 != 4;
    }
    return failure instanceof CallException;
  }
}
