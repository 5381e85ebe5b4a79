package dev.sluice.bulk;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.chat.ChatMessage;
import dev.sluice.chat.ChatRequest;
import dev.sluice.json.JsonObject;
import dev.sluice.models.ModelCatalog;
import dev.sluice.models.ModelSpec;
import dev.sluice.tokens.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Summarizes by map and reduce.
 *
 * <p>Where a text is split depends only on the text, the settings and the journal, never on limits
 * learned along the way. So a resumed run asks for the same pieces.
 */
final class Summarizer {
  private static final int UNKNOWN_CONTEXT = 4096;

  /** Small enough to pack a token limit well, and to summarize without skimming. */
  private static final int LARGEST_PIECE = 16_000;

  private static final int SMALLEST_PIECE = 32;
  private static final Set<String> UNFINISHED =
      Set.of("error", "abort", "insufficient_system_resource", "tool_calls");
  private static final String PART = " The text is one part of a longer document.";
  private static final String MERGE =
      " The text consists of your answers for consecutive parts of one document. Merge them into one.";

  /** The most tokens of text in one call. */
  final long room;

  private final Summaries.Builder settings;

  Summarizer(Summaries.Builder settings, ModelCatalog catalog) {
    this.settings = settings;
    Optional<ModelSpec> spec = catalog.find(settings.model);
    long context =
        settings.contextWindow > 0
            ? settings.contextWindow
            : spec.map(model -> model.contextWindow().orElse(UNKNOWN_CONTEXT))
                .orElse((long) UNKNOWN_CONTEXT);
    long input =
        Math.min(
            context - settings.maxOutputTokens,
            spec.map(model -> model.maxInput().orElse(context)).orElse(context));
    // A fifth is left for other tokenizers, which also keeps pieces the same when the cap changes.
    room =
        Math.min(context * 4 / 5, input * 9 / 10)
            - (settings.instructions + MERGE).getBytes(UTF_8).length / 2
            - 20;
    if (room < 3L * settings.words) {
      throw new InputException(
          "A context window of "
              + context
              + " tokens leaves too little room for text. Give the real size with --context-window, or lower --words or --max-output-tokens.");
    }
  }

  String summarize(Document document, Calls calls) {
    try {
      return summarize(document, calls, "0", "");
    } catch (InputException e) {
      throw new RowFailure("unreadable", String.valueOf(e.getMessage()));
    }
  }

  private String summarize(Document document, Calls calls, String label, String role) {
    List<CompletableFuture<String>> parts = new ArrayList<>();
    AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    AtomicLong length = new AtomicLong();
    document.pieces(
        settings.model,
        room,
        (int) Math.min(room, LARGEST_PIECE),
        (piece, whole) -> {
          rethrow(failure.get());
          String name = label + "." + parts.size();
          length.addAndGet(piece.length());
          if (!piece.isBlank()) {
            parts.add(
                whole
                    ? CompletableFuture.completedFuture(ask(piece, calls, name, role))
                    : calls
                        .fork(
                            piece.length(),
                            () -> ask(piece, calls, name, role.isEmpty() ? PART : role))
                        .whenComplete((summary, thrown) -> failure.compareAndSet(null, thrown)));
          }
        });
    if (parts.isEmpty()) {
      throw new RowFailure("empty", "The document is empty.");
    }
    List<String> summaries =
        parts.stream().map(part -> part.exceptionally(thrown -> "").join()).toList();
    rethrow(failure.get());
    return merge(summaries, length.get(), calls, label + "+");
  }

  private static void rethrow(@Nullable Throwable failure) {
    if (failure != null) {
      throw failure instanceof RuntimeException own ? own : new IllegalStateException(failure);
    }
  }

  private String merge(List<String> summaries, long sourceLength, Calls calls, String label) {
    if (summaries.size() == 1) {
      return summaries.get(0);
    }
    String joined = String.join("\n\n", summaries);
    if (joined.length() > sourceLength * 9 / 10) {
      throw new RowFailure(
          "too_large",
          "The pieces that fit are hardly longer than their summaries. Lower --words, or raise the token limit.");
    }
    return summarize(Document.of("", "", joined), calls, label, MERGE);
  }

  /** One call or, if the text proves too large, one for each third of it and one to merge them. */
  private String ask(String text, Calls calls, String label, String role) {
    JsonObject content =
        ChatRequest.builder(settings.model)
            .system(
                settings.instructions + role + " Answer in at most " + settings.words + " words.")
            .user(text)
            .build()
            .json();
    Call call =
        new Call(
            label,
            content.with("max_completion_tokens", settings.maxOutputTokens),
            content,
            true,
            Math.min(settings.words * 5L / 4, text.length() / 4));
    boolean remembered = true;
    long pieceTokens;
    try {
      JsonObject entry = calls.entry(call, this::usable);
      if (entry.has("body")) {
        RowFailure flaw = flaw(entry);
        if (flaw != null) {
          throw flaw;
        }
        return message(entry).text().strip();
      }
      pieceTokens = entry.findLong("split").orElseThrow();
    } catch (RowFailure e) {
      pieceTokens = e.tooLarge ? Tokens.count(settings.model, text) * 2 / 5 : 0;
      if (pieceTokens < SMALLEST_PIECE) {
        throw e;
      }
      remembered = false;
    }
    List<String> summaries = new ArrayList<>();
    for (String piece :
        Tokens.split(settings.model, text, (int) Math.min(pieceTokens, LARGEST_PIECE))) {
      if (!piece.isBlank()) {
        summaries.add(
            ask(piece, calls, label + "." + summaries.size(), role.isEmpty() ? PART : role));
      }
      // Not before a piece has been paid for: splitting that did not help must not outlive the run.
      if (!remembered && !summaries.isEmpty()) {
        calls.record(call, JsonObject.of("split", pieceTokens));
        remembered = true;
      }
    }
    return merge(summaries, text.length(), calls, label + "+");
  }

  private boolean usable(JsonObject entry) {
    RowFailure flaw = entry.has("body") ? flaw(entry) : null;
    return flaw == null
        || !(settings.retryFailed || entry.findLong("cap").orElse(0) < settings.maxOutputTokens);
  }

  private static @Nullable RowFailure flaw(JsonObject entry) {
    String finish = choice(entry).findString("finish_reason").orElse("");
    Optional<String> refusal = message(entry).refusal().filter(reason -> !reason.isBlank());
    if (refusal.isPresent() || finish.equals("content_filter") || finish.equals("refusal")) {
      return new RowFailure(
          "refused",
          "The model refused: " + refusal.orElse(finish) + " (--retry-failed asks again.)");
    } else if (finish.endsWith("length") || finish.equals("max_tokens")) {
      return new RowFailure(
          "cut_off",
          "The summary was cut off at "
              + entry.get("cap")
              + " tokens. Raise --max-output-tokens and run again.");
    } else if (UNFINISHED.contains(finish) || message(entry).text().isBlank()) {
      return new RowFailure(
          "incomplete",
          "The model gave no whole summary (finish reason: "
              + finish
              + "). --retry-failed asks again.");
    }
    return null;
  }

  private static JsonObject choice(JsonObject entry) {
    List<JsonObject> choices = entry.findObject("body").orElseThrow().objects("choices");
    return choices.isEmpty() ? JsonObject.EMPTY : choices.get(0);
  }

  private static ChatMessage message(JsonObject entry) {
    return ChatMessage.from(choice(entry).findObject("message").orElse(JsonObject.EMPTY));
  }
}
