package dev.sluice.models;

import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.Optional;
import java.util.OptionalLong;

/** A model that an endpoint serves. */
public final class Model extends JsonView {
  Model(JsonObject json) {
    super(json);
  }

  /** The name to put in a request. */
  public String id() {
    return json().findString("id").or(() -> json().findString("name")).orElse("");
  }

  /** When it was released, in seconds since 1970. */
  public OptionalLong created() {
    return json().findLong("created");
  }

  /** Who owns it. */
  public Optional<String> ownedBy() {
    return json().findString("owned_by");
  }

  /** The day on which it will be withdrawn. */
  public Optional<String> shutdownDate() {
    return json().findString("shutdown_date");
  }
}
