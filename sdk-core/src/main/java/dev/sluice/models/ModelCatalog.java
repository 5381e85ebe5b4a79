package dev.sluice.models;

import dev.sluice.internal.dialect.DataTable;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Prices and token limits by model: the bundled figures for OpenAI, with your own on top. */
public final class ModelCatalog {
  private static final ModelCatalog BUNDLED = new ModelCatalog(Map.of());

  private final Map<String, ModelSpec> own;

  private ModelCatalog(Map<String, ModelSpec> own) {
    this.own = own;
  }

  /** OpenAI's models at their standard prices on {@link #date()}. */
  public static ModelCatalog bundled() {
    return BUNDLED;
  }

  /** A catalogue in which {@code spec} replaces what is known of that model and its snapshots. */
  public ModelCatalog with(ModelSpec spec) {
    Map<String, ModelSpec> more = new HashMap<>(own);
    more.put(spec.name(), spec);
    return new ModelCatalog(Map.copyOf(more));
  }

  /** The entry for a model. A dated snapshot with no entry of its own gets that of its alias. */
  public Optional<ModelSpec> find(String model) {
    ModelSpec spec = find(own, model);
    return Optional.ofNullable(spec != null ? spec : find(Data.MODELS, model));
  }

  private static @Nullable ModelSpec find(Map<String, ModelSpec> specs, String model) {
    ModelSpec exact = specs.get(model);
    return exact != null ? exact : specs.get(aliasOf(model));
  }

  /** The day on which the bundled figures were taken. */
  public LocalDate date() {
    return LocalDate.parse(Data.TABLE.date());
  }

  /** The name without a snapshot's {@code -YYYY-MM-DD} or {@code -MMDD}. */
  public static String aliasOf(String model) {
    int end = model.length();
    if (endsLike(model, "-0000-00-00")) {
      return model.substring(0, end - 11);
    }
    // Other four-digit endings are sizes or years and months, as in "-8192" and "-2411".
    if (endsLike(model, "-0000")) {
      int monthAndDay = Integer.parseInt(model, end - 4, end, 10);
      if (monthAndDay > 100 && monthAndDay <= 1231 && monthAndDay % 100 <= 31) {
        return model.substring(0, end - 5);
      }
    }
    return model;
  }

  /** Whether {@code text} ends in {@code shape}, in which 0 stands for any digit. */
  private static boolean endsLike(String text, String shape) {
    int start = text.length() - shape.length();
    for (int i = 0; start > 0 && i < shape.length(); i++) {
      char c = text.charAt(start + i);
      if (shape.charAt(i) == '0' ? c < '0' || c > '9' : c != shape.charAt(i)) {
        return false;
      }
    }
    return start > 0;
  }

  /** Loaded at the first lookup. */
  private static final class Data {
    static final DataTable TABLE = DataTable.load(ModelCatalog.class, "models.txt");
    static final Map<String, ModelSpec> MODELS = new HashMap<>();

    static {
      for (String[] row : TABLE.rows()) {
        MODELS.put(row[0], spec(row));
      }
    }

    private static ModelSpec spec(String[] row) {
      ModelSpec.Builder spec = ModelSpec.builder(row[0]);
      if (!row[1].equals("-")) {
        spec.contextWindow(Long.parseLong(row[1]));
      }
      if (!row[2].equals("-")) {
        spec.maxInput(Long.parseLong(row[2]));
      }
      if (!row[3].equals("-")) {
        spec.maxOutput(Long.parseLong(row[3]));
      }
      spec.price(price(row, 4), price(row, 5), price(row, 6));
      if (row.length > 7) {
        spec.priceAbove(Long.parseLong(row[7]), price(row, 8), price(row, 9), price(row, 10));
      }
      return spec.build();
    }

    /** A missing price is that of cached input, which then costs what input does. */
    private static double price(String[] row, int column) {
      return Double.parseDouble(row[row[column].equals("-") ? column - 1 : column]);
    }
  }
}
