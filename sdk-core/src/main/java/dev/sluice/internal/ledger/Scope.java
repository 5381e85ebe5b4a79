package dev.sluice.internal.ledger;

import org.jspecify.annotations.Nullable;

/**
 * The calls that an account counts. An empty part means "all".
 *
 * @param party a consumer or a priority, as messages name it
 */
public record Scope(String project, String model, String party) {
  public static final Scope ORGANIZATION = new Scope("", "", "");

  Scope of(String party) {
    return new Scope(project, model, party);
  }

  // Written out because a record's own equals costs tens of milliseconds at start-up.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Scope that
        && model.equals(that.model)
        && project.equals(that.project)
        && party.equals(that.party);
  }

  @Override
  public int hashCode() {
    return (project.hashCode() * 31 + model.hashCode()) * 31 + party.hashCode();
  }
}
