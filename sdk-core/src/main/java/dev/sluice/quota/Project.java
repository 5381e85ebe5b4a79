package dev.sluice.quota;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A part of an {@link Organization} with limits of its own. Its calls must fit both.
 *
 * @param name your own label, by which a client or a call chooses it
 * @param id sent as the {@code OpenAI-Project} header
 * @param limits by model or pool
 * @param defaultLimits for each model that has no entry
 */
public record Project(
    String name,
    Optional<String> id,
    Map<String, Limits> limits,
    Optional<Limits> defaultLimits,
    List<Ceiling> budgets) {
  /** Copies the collections. */
  public Project {
    limits = Map.copyOf(limits);
    budgets = List.copyOf(budgets);
  }

  /** Starts a project with no limits. */
  public static Builder builder(String name) {
    return new Builder(name);
  }

  /** Builds a {@link Project}. */
  public static final class Builder {
    private final String name;
    private final Map<String, Limits> limits = new HashMap<>();
    private final List<Ceiling> budgets = new ArrayList<>();
    private @Nullable String id;
    private @Nullable Limits defaultLimits;

    private Builder(String name) {
      if (name.isBlank()) {
        throw new IllegalArgumentException("A project needs a name");
      }
      this.name = name;
    }

    /** Sets the provider's id for the project. By default no header is sent. */
    public Builder id(String id) {
      this.id = id;
      return this;
    }

    /** Limits the project's use of a model or pool. */
    public Builder limits(String model, Limits limits) {
      this.limits.put(model, limits);
      return this;
    }

    /** Limits, one by one, the models that have no entry. */
    public Builder defaultLimits(Limits limits) {
      defaultLimits = limits;
      return this;
    }

    /** Adds a budget for the project. */
    public Builder budget(Budget budget) {
      budgets.add(budget.ceiling);
      return this;
    }

    /** Returns the project. */
    public Project build() {
      return new Project(
          name, Optional.ofNullable(id), limits, Optional.ofNullable(defaultLimits), budgets);
    }
  }
}
