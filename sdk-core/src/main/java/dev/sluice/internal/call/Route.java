package dev.sluice.internal.call;

/** The API's routes. A new one needs a line here and a service that starts its calls. */
enum Route {
  CHAT("chat", "chat/completions"),
  EMBEDDINGS("embeddings", "embeddings"),
  IMAGES("images", "images/generations"),
  MODELS("models", "models"),

  /** A call that another SDK makes, and that only takes quota here. */
  PERMIT("permit", "");

  final String operation;
  final String path;

  Route(String operation, String path) {
    this.operation = operation;
    this.path = path;
  }
}
