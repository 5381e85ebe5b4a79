package dev.sluice.internal.json;

import com.fasterxml.classmate.ResolvedType;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.victools.jsonschema.generator.CustomDefinition;
import com.github.victools.jsonschema.generator.Option;
import com.github.victools.jsonschema.generator.OptionPreset;
import com.github.victools.jsonschema.generator.SchemaGenerationContext;
import com.github.victools.jsonschema.generator.SchemaGenerator;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfigBuilder;
import com.github.victools.jsonschema.generator.SchemaVersion;
import com.github.victools.jsonschema.module.jackson.JacksonModule;
import java.lang.reflect.Modifier;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Comparator;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes the JSON Schema of a type, in the subset that OpenAI's strict mode takes. */
public final class Schemas {
  private static final String DATE = "\\d{4}-\\d{2}-\\d{2}";
  private static final String TIME = "\\d{2}:\\d{2}(:\\d{2})?";

  /** JSON Schema's formats for times include an offset, which these types cannot read. */
  private static final Map<Class<?>, String> PATTERNS =
      Map.of(
          LocalDateTime.class,
          DATE + "T" + TIME,
          LocalTime.class,
          TIME,
          YearMonth.class,
          "\\d{4}-\\d{2}",
          MonthDay.class,
          "--\\d{2}-\\d{2}",
          ZoneOffset.class,
          "(Z|[+-]\\d{2}:\\d{2})",
          Year.class,
          "\\d{4}",
          Duration.class,
          "P(\\d+D)?(T(\\d+H)?(\\d+M)?(\\d+S)?)?");

  private static final Set<String> STRICT_FORMATS =
      Set.of("date-time", "date", "time", "duration", "uuid");

  private static final Set<Class<?>> SHAPELESS =
      Set.of(Object.class, Date.class, OptionalInt.class, OptionalLong.class, OptionalDouble.class);

  private Schemas() {}

  /**
   * The schema as JSON text, with properties in the order of their declaration.
   *
   * @throws IllegalArgumentException if a strict schema cannot describe the type
   */
  public static String strict(Class<?> type) {
    var config =
        new SchemaGeneratorConfigBuilder(
                Binding.MAPPER, SchemaVersion.DRAFT_2020_12, OptionPreset.PLAIN_JSON)
            .with(new JacksonModule())
            .with(
                Option.FORBIDDEN_ADDITIONAL_PROPERTIES_BY_DEFAULT,
                Option.EXTRA_OPEN_API_FORMAT_VALUES,
                Option.ENUM_KEYWORD_FOR_SINGLE_VALUES)
            .without(Option.SCHEMA_VERSION_INDICATOR);
    config
        .forTypesInGeneral()
        .withPropertySorter(Comparator.comparingInt(unsorted -> 0))
        .withCustomDefinitionProvider(Schemas::special);
    ObjectNode schema = new SchemaGenerator(config.build()).generateSchema(type);
    if (!schema.path("type").asText().equals("object")) {
      throw unfit(type, "Wrap it in a record");
    }
    tighten(schema);
    return schema.toString();
  }

  private static @Nullable CustomDefinition special(
      ResolvedType resolved, SchemaGenerationContext context) {
    Class<?> type = resolved.getErasedType();
    ObjectNode schema = context.getGeneratorConfig().createObjectNode();
    if (PATTERNS.containsKey(type)) {
      schema.put("type", "string").put("pattern", "^" + PATTERNS.get(type) + "$");
    } else if (type.isEnum()) {
      // As Jackson writes the constants, so that its annotations on them hold.
      JsonNode constants = Binding.MAPPER.valueToTree(type.getEnumConstants());
      schema.put("type", constants.path(0).isNumber() ? "number" : "string").set("enum", constants);
      return new CustomDefinition(schema);
    } else if (type == byte.class || type == Byte.class) {
      schema.put("type", "integer");
    } else if (Map.class.isAssignableFrom(type)) {
      throw unfit(type, "Use a list of records with a key and a value");
    } else if (SHAPELESS.contains(type) || isOpenEnded(type)) {
      throw unfit(
          type, "Use a record, list, enum, string, number, boolean, java.time type or Optional");
    }
    return schema.isEmpty() ? null : new CustomDefinition(schema, true);
  }

  /** Nothing says which subclass to make. */
  private static boolean isOpenEnded(Class<?> type) {
    return Modifier.isAbstract(type.getModifiers())
        && !type.isPrimitive()
        && !type.isArray()
        && !Collection.class.isAssignableFrom(type)
        && type != ZoneId.class;
  }

  /** Strict mode wants every property required, few formats, and nothing beside a reference. */
  private static void tighten(ObjectNode schema) {
    if (schema.has("additionalProperties")) {
      ArrayNode required = schema.putArray("required");
      schema.withObject("/properties").fieldNames().forEachRemaining(required::add);
    }
    if (!STRICT_FORMATS.contains(schema.path("format").asText())) {
      schema.remove("format");
    }
    if (schema.has("$ref") && schema.size() > 1) {
      schema.putArray("anyOf").addObject().set("$ref", schema.remove("$ref"));
    }
    for (String key : List.of("properties", "$defs", "anyOf")) {
      schema.path(key).forEach(child -> tighten((ObjectNode) child));
    }
    if (schema.get("items") instanceof ObjectNode items) {
      tighten(items);
    }
  }

  private static IllegalArgumentException unfit(Class<?> type, String cure) {
    return new IllegalArgumentException(
        "A strict schema cannot describe " + type.getTypeName() + ". " + cure + ".");
  }
}
