package dev.sluice.examples.docs;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.sluice.CallOptions;
import dev.sluice.Sluice;
import dev.sluice.chat.ChatChunk;
import dev.sluice.chat.ChatCompletion;
import dev.sluice.chat.ChatRequest;
import dev.sluice.chat.ChatStream;
import dev.sluice.chat.ContentPart;
import dev.sluice.chat.ToolRun;
import dev.sluice.chat.Toolbox;
import dev.sluice.embeddings.EmbeddingRequest;
import dev.sluice.errors.IncompleteStreamException;
import dev.sluice.images.ImageRequest;
import dev.sluice.images.ImageResult;
import dev.sluice.tokens.TokenEstimate;
import dev.sluice.tokens.Tokens;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/** The code in docs/chat.md. */
final class ChatPage {
  private ChatPage() {}

  static void call(Sluice client) {
    ChatRequest request =
        ChatRequest.builder("gpt-4o-mini")
            .system("Be brief.")
            .user("What does a sluice do?")
            .maxCompletionTokens(200)
            .put("top_k", 5) // Any other field, sent as given.
            .build();
    ChatCompletion reply = client.chat().create(request);
    System.out.println(reply.text());
    reply.usage().ifPresent(usage -> System.out.println(usage.totalTokens()));
  }

  static void async(Sluice client, ChatRequest request) {
    CallOptions options = CallOptions.builder().timeout(Duration.ofSeconds(30)).build();
    CompletableFuture<ChatCompletion> later = client.chat().createAsync(request, options);
    System.out.println(later.join().text());
  }

  static void stream(Sluice client, ChatRequest request) {
    try (ChatStream stream = client.chat().stream(request)) {
      for (ChatChunk chunk : stream) {
        System.out.print(chunk.text());
      }
      System.out.println(stream.completion().usage());
    } catch (IncompleteStreamException e) {
      System.err.println("Cut short after: " + e.partialText());
    }
  }

  static void publish(Sluice client, ChatRequest request, Flow.Subscriber<ChatChunk> subscriber) {
    client.chat().publish(request).subscribe(subscriber);
  }

  static void messages(Sluice client, ChatRequest request, ChatCompletion reply, byte[] photo) {
    ChatRequest next =
        request.toBuilder()
            .assistant(reply)
            .user(ContentPart.text("Is this one?"), ContentPart.image(photo, "image/jpeg"))
            .build();
    System.out.println(client.chat().create(next).text());
  }

  static void structured(Sluice client, ChatRequest request) {
    record Lock(
        @JsonPropertyDescription("As on the map") String name,
        int chambers,
        Optional<LocalDate> opened) {}

    Lock lock = client.chat().create(request, Lock.class);
    System.out.println(lock.name());
  }

  static void tools(Sluice client, ChatRequest request) {
    record Gauge(String river) {}
    record Level(String river, double metres) {}

    Toolbox tools =
        Toolbox.builder()
            .tool("level", "Reads a gauge.", Gauge.class, gauge -> new Level(gauge.river(), 2.4))
            .maxRounds(5)
            .build();
    ToolRun run = client.chat().runTools(request, tools);
    System.out.println(run.text() + " " + run.usage().totalTokens());

    client.chat().streamTools(request, tools, chunk -> System.out.print(chunk.text()));
  }

  static void embeddings(Sluice client, List<String> texts) {
    EmbeddingRequest request =
        EmbeddingRequest.builder("text-embedding-3-small")
            .input(texts)
            .encodingFormat("base64")
            .build();
    List<float[]> vectors = client.embeddings().create(request).vectors();
    System.out.println(vectors.size());
  }

  static void images(Sluice client) throws IOException {
    ImageRequest request = ImageRequest.builder("gpt-image-1").prompt("A weir").build();
    ImageResult result = client.images().generate(request);
    Files.write(Path.of("weir.png"), result.images().get(0).bytes().orElseThrow());

    client.models().list().models().forEach(model -> System.out.println(model.id()));
  }

  static void tokens(Sluice client, ChatRequest request, String book) {
    TokenEstimate estimate = client.estimate(request);
    System.out.println(estimate.promptTokens()); // What usage.prompt_tokens will say.
    System.out.println(estimate.quotaTokens()); // What the provider's limiter will take.

    System.out.println(Tokens.count("gpt-4o-mini", book));
    List<String> pieces = Tokens.split("gpt-4o-mini", book, 4_000);
    System.out.println(pieces.size());
  }
}
