package dev.sluice.models;

import dev.sluice.ReplyInfo;
import dev.sluice.SluiceException;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The models that an endpoint serves. */
public final class ModelList extends JsonView {
  /** Where servers put the list. */
  private static final List<String> KEYS = List.of("data", "models", "items");

  private final ReplyInfo info;
  private final String key;

  private ModelList(JsonObject json, ReplyInfo info, String key) {
    super(json);
    this.info = info;
    this.key = key;
  }

  /**
   * Views JSON that lists models, as objects or by name.
   *
   * @throws SluiceException if it holds no such list
   */
  public static ModelList from(JsonObject json, ReplyInfo info) {
    for (String key : KEYS) {
      if (json.get(key) instanceof List) {
        return new ModelList(json, info, key);
      }
    }
    throw new SluiceException("The reply holds no list of models. Check the base URL.");
  }

  /** How the reply came about. */
  public ReplyInfo info() {
    return info;
  }

  /** The models, in the provider's order. */
  public List<Model> models() {
    List<Model> models = new ArrayList<>(json().objects(key, Model::new));
    for (String id : json().strings(key)) {
      models.add(new Model(JsonObject.of("id", id)));
    }
    return Collections.unmodifiableList(models);
  }
}
