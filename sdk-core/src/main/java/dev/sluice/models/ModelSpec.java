package dev.sluice.models;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A model's token limits and prices. Prices are in US dollars per million tokens. */
public final class ModelSpec {
  private static final BigDecimal MAX_NANOS = BigDecimal.valueOf(Long.MAX_VALUE);

  private record Prices(BigDecimal input, BigDecimal cachedInput, BigDecimal output) {
    Prices {
      if (input.signum() < 0 || cachedInput.signum() < 0 || output.signum() < 0) {
        throw new IllegalArgumentException("A price cannot be negative.");
      }
    }
  }

  private final String name;
  private final long contextWindow;
  private final long maxInput;
  private final long maxOutput;
  private final @Nullable Prices prices;
  private final long longAbove;
  private final @Nullable Prices longPrices;

  private ModelSpec(Builder builder) {
    name = builder.name;
    contextWindow = builder.contextWindow;
    maxInput = builder.maxInput;
    maxOutput = builder.maxOutput;
    prices = builder.prices;
    longAbove = builder.longAbove;
    longPrices = builder.longPrices;
  }

  public static Builder builder(String name) {
    return new Builder(name);
  }

  /** Starts from this entry, to change a part of it. */
  public Builder toBuilder() {
    Builder builder = new Builder(name);
    builder.contextWindow = contextWindow;
    builder.maxInput = maxInput;
    builder.maxOutput = maxOutput;
    builder.prices = prices;
    builder.longAbove = longAbove;
    builder.longPrices = longPrices;
    return builder;
  }

  public String name() {
    return name;
  }

  /** The most tokens of prompt and output together. */
  public OptionalLong contextWindow() {
    return ifKnown(contextWindow);
  }

  /** The most tokens of prompt, where that is less than the context window. */
  public OptionalLong maxInput() {
    return ifKnown(maxInput);
  }

  /** The most tokens of output, reasoning included. */
  public OptionalLong maxOutput() {
    return ifKnown(maxOutput);
  }

  public boolean hasPrice() {
    return prices != null;
  }

  /**
   * The cost of a call in billionths of a dollar, rounded up.
   *
   * @param promptTokens the whole prompt, of which {@code cachedTokens} came from the provider's
   *     cache
   * @throws IllegalStateException if the model has no price
   */
  public long costNanos(long promptTokens, long cachedTokens, long outputTokens) {
    Prices rate = longPrices != null && promptTokens > longAbove ? longPrices : prices;
    if (rate == null) {
      throw new IllegalStateException(
          "Model " + name + " has no price. Give it one with ModelCatalog.with(ModelSpec).");
    }
    // The counts come from a server, and nonsense must not turn into a refund.
    long prompt = Math.max(promptTokens, 0);
    long cached = Math.min(Math.max(cachedTokens, 0), prompt);
    return rate.input
        .multiply(BigDecimal.valueOf(prompt - cached))
        .add(rate.cachedInput.multiply(BigDecimal.valueOf(cached)))
        .add(rate.output.multiply(BigDecimal.valueOf(Math.max(outputTokens, 0))))
        .movePointRight(3)
        .setScale(0, RoundingMode.CEILING)
        .min(MAX_NANOS)
        .longValue();
  }

  private static OptionalLong ifKnown(long tokens) {
    return tokens > 0 ? OptionalLong.of(tokens) : OptionalLong.empty();
  }

  @Override
  public String toString() {
    return "ModelSpec[" + name + "]";
  }

  /** Builds an entry. Whatever is not set is unknown. */
  public static final class Builder {
    private final String name;
    private long contextWindow;
    private long maxInput;
    private long maxOutput;
    private @Nullable Prices prices;
    private long longAbove;
    private @Nullable Prices longPrices;

    private Builder(String name) {
      if (name.isBlank()) {
        throw new IllegalArgumentException("A model needs a name.");
      }
      this.name = name;
    }

    public Builder contextWindow(long tokens) {
      contextWindow = positive("contextWindow", tokens);
      return this;
    }

    public Builder maxInput(long tokens) {
      maxInput = positive("maxInput", tokens);
      return this;
    }

    public Builder maxOutput(long tokens) {
      maxOutput = positive("maxOutput", tokens);
      return this;
    }

    /** Sets the prices of a model that gives no discount on cached input. */
    public Builder price(double input, double output) {
      return price(input, input, output);
    }

    /** Sets the prices. Each is taken as the decimal that it prints as, so 0.1 is exact. */
    public Builder price(double input, double cachedInput, double output) {
      prices = prices(input, cachedInput, output);
      return this;
    }

    /** Sets the prices of the whole call when its prompt has more than {@code tokens} tokens. */
    public Builder priceAbove(long tokens, double input, double cachedInput, double output) {
      longAbove = positive("priceAbove", tokens);
      longPrices = prices(input, cachedInput, output);
      return this;
    }

    public ModelSpec build() {
      if (longPrices != null && prices == null) {
        throw new IllegalArgumentException("Model " + name + " has priceAbove but no price.");
      }
      return new ModelSpec(this);
    }

    private static Prices prices(double input, double cachedInput, double output) {
      if (!Double.isFinite(input + cachedInput + output)) {
        throw new IllegalArgumentException("A price must be a finite number.");
      }
      return new Prices(
          BigDecimal.valueOf(input), BigDecimal.valueOf(cachedInput), BigDecimal.valueOf(output));
    }

    private static long positive(String setting, long tokens) {
      if (tokens <= 0) {
        throw new IllegalArgumentException(setting + " must be above 0, but is " + tokens + ".");
      }
      return tokens;
    }
  }
}
