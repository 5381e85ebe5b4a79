package dev.sluice.testkit;

import java.util.function.Consumer;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each JUnit 5 test a fresh {@link Simulator} and the {@link VirtualTime} that it runs on, as
 * parameters of the test and of its {@code @BeforeEach} methods, and closes the simulator after.
 */
public final class SimulatorExtension implements ParameterResolver, AfterEachCallback {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(SimulatorExtension.class);

  private final Consumer<Simulator.Builder> setup;

  /** For {@code @ExtendWith}: no limits, latency or faults. */
  public SimulatorExtension() {
    this(builder -> {});
  }

  /** For {@code @RegisterExtension}: sets up each test's simulator. */
  public SimulatorExtension(Consumer<Simulator.Builder> setup) {
    this.setup = setup;
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return context.getTestMethod().isPresent()
        && (type == Simulator.class || type == VirtualTime.class);
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    ExtensionContext.Store store = context.getStore(NAMESPACE);
    VirtualTime time =
        store.getOrComputeIfAbsent(VirtualTime.class, key -> new VirtualTime(), VirtualTime.class);
    if (parameter.getParameter().getType() == VirtualTime.class) {
      return time;
    }
    return store.getOrComputeIfAbsent(
        Simulator.class,
        key -> {
          Simulator.Builder builder = Simulator.builder().time(time);
          setup.accept(builder);
          return builder.start();
        });
  }

  @Override
  public void afterEach(ExtensionContext context) {
    ExtensionContext.Store store = context.getStore(NAMESPACE);
    store.remove(VirtualTime.class);
    if (store.remove(Simulator.class) instanceof Simulator simulator) {
      simulator.close();
    }
  }
}
