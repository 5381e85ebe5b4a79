package dev.sluice.internal.dialect;

import static dev.sluice.errors.ErrorKind.AUTHENTICATION;
import static dev.sluice.errors.ErrorKind.BILLING;
import static dev.sluice.errors.ErrorKind.INVALID_REQUEST;
import static dev.sluice.errors.ErrorKind.SERVER;
import static dev.sluice.errors.ErrorKind.THROTTLED;
import static dev.sluice.errors.ErrorKind.TOO_LARGE;

import dev.sluice.Provider;
import dev.sluice.Provider.ErrorRule;
import dev.sluice.errors.ErrorKind;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import okhttp3.Headers;

/** Tells final errors from passing ones. */
final class ErrorKinds {
  /** Wording that means the same from any host, since gateways pass errors on unchanged. */
  private static final List<ErrorRule> COMMON_RULES =
      Stream.of(
              rules(429, TOO_LARGE, "request too large"),
              rules(
                  429,
                  BILLING,
                  "insufficient_quota",
                  "credit_balance_exhausted",
                  "spend_limit_",
                  "usage_limit_exceeded",
                  "billing_not_active",
                  "insufficient balance"),
              rules(429, SERVER, "overloaded"),
              rules(503, THROTTLED, "slow_down"),
              rules(403, BILLING, "insufficient_quota"),
              rules(400, BILLING, "billing_hard_limit_reached", "insufficient_quota"),
              rules(400, AUTHENTICATION, "incorrect api key"),
              rules(
                  400,
                  TOO_LARGE,
                  "context_length_exceeded",
                  "string_above_max_length",
                  "max_tokens_per_request",
                  "too_many_prompt_tokens",
                  "context length",
                  "context size",
                  "context window",
                  "maximum prompt length",
                  "maximum model length",
                  "prompt is too long",
                  "range of input length",
                  "exceeds the maximum number of tokens"),
              // llama.cpp reports these faults of the request as its own.
              rules(500, TOO_LARGE, "is too large to process"),
              rules(500, INVALID_REQUEST, "input is not supported", "requires --jinja"),
              rules(501, INVALID_REQUEST, "not_supported_error"))
          .flatMap(rules -> rules)
          .toList();

  private ErrorKinds() {}

  private static Stream<ErrorRule> rules(int status, ErrorKind kind, String... texts) {
    return Stream.of(texts).map(text -> new ErrorRule(status, text, kind));
  }

  static ErrorKind of(
      Provider provider, int httpStatus, Headers headers, ErrorBody error, boolean namesWait) {
    String labels = (error.code() + " " + error.type()).toLowerCase(Locale.ROOT);
    String text = labels + " " + error.message().toLowerCase(Locale.ROOT);
    int status = httpStatus >= 200 && httpStatus < 300 ? innerStatus(error, labels) : httpStatus;
    for (List<ErrorRule> rules : List.of(provider.errorRules(), COMMON_RULES)) {
      for (ErrorRule rule : rules) {
        if (rule.status() == status && text.contains(rule.text())) {
          return rule.kind();
        }
      }
    }
    boolean spendingCap =
        httpStatus == 429
            && provider.throttlesNameWait()
            && !namesWait
            && labels.contains("rate_limit_error")
            && !text.contains("rate limit");
    if (spendingCap || (status == 429 && hasNoAllowance(headers, error))) {
      return BILLING;
    }
    return switch (status) {
      case 401, 403, 407 -> AUTHENTICATION;
      case 402 -> BILLING;
      case 413 -> TOO_LARGE;
      case 429 -> THROTTLED;
      case 408, 409 -> SERVER;
      default ->
          status >= 500 || (status >= 400 && "true".equalsIgnoreCase(headers.get("x-should-retry")))
              ? SERVER
              : INVALID_REQUEST;
    };
  }

  /** A limit of zero is how Mistral and Gemini say that the plan does not include the model. */
  private static boolean hasNoAllowance(Headers headers, ErrorBody error) {
    return "0".equals(headers.get("x-ratelimit-limit-req-minute"))
        || "0".equals(headers.get("x-ratelimit-limit-tokens-minute"))
        || error.message().contains(", limit: 0")
        || error.violations().stream().anyMatch(v -> "0".equals(ErrorBody.text(v, "quotaValue")));
  }

  /** The status that an error inside a 200 would have had on its own. */
  private static int innerStatus(ErrorBody error, String labels) {
    for (String key : List.of("code", "status_code", "status")) {
      double status = Values.number(ErrorBody.text(error.error(), key));
      if (status >= 400 && status < 600) {
        return (int) status;
      }
    }
    if (Stream.of("rate_limit", "quota", "spend_limit", "credit_balance", "throttl", "slow_down")
        .anyMatch(labels::contains)) {
      return 429;
    }
    if (labels.contains("authentication") || labels.contains("api_key")) {
      return 401;
    }
    return Stream.of("invalid", "context_length", "content_filter").anyMatch(labels::contains)
        ? 400
        : 500;
  }
}
