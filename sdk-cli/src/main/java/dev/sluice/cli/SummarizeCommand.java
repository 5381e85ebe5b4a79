package dev.sluice.cli;

import dev.sluice.Sluice;
import dev.sluice.bulk.Job;
import dev.sluice.bulk.Summaries;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "summarize", description = "Summarize each document, into JSON Lines, CSV or TSV.")
@SuppressWarnings("NullAway.Init")
final class SummarizeCommand extends BulkCommand {
  static final String DEFAULT_MODEL = "gpt-4o-mini";

  @Parameters(
      paramLabel = "INPUT",
      description = "A folder of text and Markdown files, or a text, CSV, TSV or JSON Lines file.")
  Path input;

  @Mixin DocumentOptions documents;

  @Option(names = "--model", paramLabel = "NAME", description = "Default: " + DEFAULT_MODEL + ".")
  @Nullable String model;

  @Option(
      names = "--instructions",
      paramLabel = "TEXT",
      description = "What to ask of the model, in place of a plain summary.")
  @Nullable String instructions;

  @Option(names = "--words", paramLabel = "N", description = "The length to ask for. Default: 100.")
  @Nullable Integer words;

  @Option(
      names = "--max-output-tokens",
      paramLabel = "N",
      description = "The cap on each reply. Default: 200 plus 3 a word.")
  @Nullable Integer maxOutputTokens;

  @Option(
      names = "--context-window",
      paramLabel = "N",
      description = "The model's context, in tokens. Default: the catalogue's, or else 4096.")
  @Nullable Integer contextWindow;

  @Option(
      names = "--retry-failed",
      description = "Buy again the summaries that were cut off or refused.")
  boolean retryFailed;

  @Override
  Job job(Sluice client) {
    if (model == null && !Set.of("openai", "generic").contains(client.provider().name())) {
      throw new IllegalArgumentException(
          "Name one of " + client.provider() + "'s models with --model.");
    }
    Summaries.Builder job =
        Summaries.builder(documents.of(input), model == null ? DEFAULT_MODEL : model)
            .retryFailed(retryFailed);
    Optional.ofNullable(instructions).ifPresent(job::instructions);
    Optional.ofNullable(words).ifPresent(job::words);
    Optional.ofNullable(maxOutputTokens).ifPresent(job::maxOutputTokens);
    Optional.ofNullable(contextWindow).ifPresent(job::contextWindow);
    return job.build();
  }
}
