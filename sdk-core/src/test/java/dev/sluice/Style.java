package dev.sluice;

import dev.sluice.chat.Chat;
import dev.sluice.chat.ChatChunk;
import dev.sluice.chat.ChatCompletion;
import dev.sluice.chat.ChatRequest;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The ways to make a chat call, each as a future of its text that cancels as its users would. */
enum Style {
  BLOCKING,
  ASYNC,
  STREAM,
  PUBLISHER;

  record Forwarder(
      Consumer<Flow.Subscription> subscribed,
      Consumer<ChatChunk> chunks,
      Consumer<Throwable> failed,
      Runnable completed)
      implements Flow.Subscriber<ChatChunk> {
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      subscribed.accept(subscription);
    }

    @Override
    public void onNext(ChatChunk chunk) {
      chunks.accept(chunk);
    }

    @Override
    public void onError(Throwable error) {
      failed.accept(error);
    }

    @Override
    public void onComplete() {
      completed.run();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  CompletableFuture<String> start(Sluice client, ChatRequest request, CallOptions options) {
    CompletableFuture<String> text = new CompletableFuture<>();
    Chat chat = client.chat();
    switch (this) {
      case BLOCKING -> onThread(text, () -> chat.create(request, options).text());
      case STREAM -> onThread(text, () -> chat.stream(request, options).completion().text());
      case ASYNC -> {
        CompletableFuture<ChatCompletion> call = chat.createAsync(request, options);
        call.whenComplete(
            (reply, error) -> text.completeAsync(() -> call.join().text(), Runnable::run));
        text.whenComplete((done, error) -> call.cancel(false));
      }
      case PUBLISHER -> {
        StringBuilder received = new StringBuilder();
        chat.publish(request, options)
            .subscribe(
                new Forwarder(
                    subscription -> {
                      text.whenComplete((done, error) -> subscription.cancel());
                      subscription.request(Long.MAX_VALUE);
                    },
                    chunk -> received.append(chunk.text()),
                    text::completeExceptionally,
                    () -> text.complete(received.toString())));
      }
    }
    return text;
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private static void onThread(CompletableFuture<String> text, Supplier<String> call) {
    text.completeAsync(
        call,
        task -> {
          Thread thread = new Thread(task);
          text.whenComplete((done, error) -> thread.interrupt());
          thread.start();
        });
  }
}
