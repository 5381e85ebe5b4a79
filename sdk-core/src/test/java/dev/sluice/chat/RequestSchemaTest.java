package dev.sluice.chat;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.sluice.Recordings;
import dev.sluice.embeddings.EmbeddingRequest;
import dev.sluice.images.ImageRequest;
import dev.sluice.json.JsonObject;
import dev.sluice.json.JsonView;
import java.io.IOException;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Checks what the builders make against OpenAI's published schemas. */
class RequestSchemaTest {
  record Place(String city, Optional<LocalDate> day) {}

  private static List<?> faults(String schemaName, JsonView request) throws IOException {
    ObjectMapper mapper = new ObjectMapper();
    ObjectNode schema = mapper.createObjectNode().put("$ref", "#/components/schemas/" + schemaName);
    schema.set(
        "components",
        mapper.readTree(Recordings.file("openai-subset.json").toFile()).get("components"));
    return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
        .getSchema(schema)
        .validate(mapper.readTree(request.toJson()));
  }

  @Test
  void chatRequestsAreValid() throws IOException {
    Tool weather = Tool.function("weather", "Looks up the weather.", Place.class);
    Tool sum = Tool.custom("sum", "Adds.", "regex", "\\d+");
    byte[] data = {1, 2, 3};
    ChatMessage call =
        ChatMessage.from(
            JsonObject.parse(
                "{\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"weather\",\"arguments\":\"{}\"}}]}"));
    ChatRequest everything =
        ChatRequest.builder("gpt-4o")
            .system("s")
            .developer("d")
            .message(ChatMessage.user("u").with("name", "n"))
            .assistant("a")
            .user(
                ContentPart.text("t").withCacheBreakpoint(),
                ContentPart.image(data, "image/png").withDetail("low"),
                ContentPart.audio(data, "wav"),
                ContentPart.file("a.pdf", data, "application/pdf"),
                ContentPart.file("file-1"))
            .message(call)
            .toolResult("1", "sunny")
            .tool(weather)
            .tool(sum)
            .tool(Tool.custom("note", "Notes."))
            .toolChoice("auto")
            .parallelToolCalls(false)
            .temperature(0)
            .topP(0.5)
            .frequencyPenalty(1)
            .presencePenalty(-1)
            .seed(7)
            .stop("x", "y")
            .n(2)
            .maxCompletionTokens(9)
            .topLogprobs(2)
            .logitBias(Map.of(5, -100))
            .responseFormat(ResponseFormat.of(Place.class))
            .reasoningEffort("low")
            .verbosity("low")
            .audio("alloy", "wav")
            .prediction("p")
            .serviceTier("flex")
            .store(true)
            .metadata(Map.of("k", "v"))
            .safetyIdentifier("h")
            .promptCacheKey("k")
            .promptCacheOptions(JsonObject.of("mode", "explicit"))
            .webSearchOptions(JsonObject.EMPTY)
            .moderation(JsonObject.of("model", "m"))
            .streamOptions(JsonObject.of("include_obfuscation", false))
            .build();
    for (ChatRequest.Builder variant :
        List.of(
            everything.toBuilder(),
            everything.toBuilder().toolChoice(weather).responseFormat(ResponseFormat.TEXT),
            everything.toBuilder().toolChoice(sum).responseFormat(ResponseFormat.JSON_OBJECT),
            everything.toBuilder().allowedTools("required", weather))) {
      assertThat(faults("CreateChatCompletionRequest", variant.build())).isEmpty();
    }
    assertThat(faults("CreateChatCompletionRequest", everything.toBuilder().temperature(9).build()))
        .isNotEmpty();
  }

  @Test
  void imageAndEmbeddingRequestsAreValid() throws IOException {
    assertThat(
            faults(
                "CreateImageRequest",
                ImageRequest.builder("gpt-image-1")
                    .prompt("A weir")
                    .n(2)
                    .size("1024x1024")
                    .quality("low")
                    .background("opaque")
                    .outputFormat("jpeg")
                    .outputCompression(50)
                    .moderation("low")
                    .responseFormat("url")
                    .style("vivid")
                    .user("u")
                    .build()))
        .isEmpty();
    EmbeddingRequest.Builder embedding =
        EmbeddingRequest.builder("text-embedding-3-small")
            .dimensions(8)
            .encodingFormat("base64")
            .user("u");
    assertThat(faults("CreateEmbeddingRequest", embedding.input("a", "b").build())).isEmpty();
    assertThat(
            faults("CreateEmbeddingRequest", embedding.inputTokens(List.of(List.of(1, 2))).build()))
        .isEmpty();
  }
}
