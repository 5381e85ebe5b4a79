package dev.sluice.models;

import dev.sluice.ReplyInfo;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The models that an endpoint serves. */
public final class ModelList extends JsonView {
  private final ReplyInfo info;

  private ModelList(JsonObject json, ReplyInfo info) {
    super(json);
    this.info = info;
  }

  /** Views JSON whose {@code data} lists models, as objects or by name. */
  public static ModelList from(JsonObject json, ReplyInfo info) {
    return new ModelList(json, info);
  }

  /** How the reply came about. */
  public ReplyInfo info() {
    return info;
  }

  /** The models, in the provider's order. */
  public List<Model> models() {
    List<Model> models = new ArrayList<>(json().objects("data", Model::new));
    for (String id : json().strings("data")) {
      models.add(new Model(JsonObject.of("id", id)));
    }
    return Collections.unmodifiableList(models);
  }
}
