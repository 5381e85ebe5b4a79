package dev.sluice.benchmarks;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import io.github.bucket4j.Bucket;
import java.time.Duration;

/** openai-java behind two buckets that are told the limits, and charge prompt plus output cap. */
final class BucketContender extends OpenAiContender {
  private static final long FRAMING_TOKENS = 7;

  private final Encoding encoding =
      Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);
  private final Bucket requests = perMinute(QuotaRun.RPM);
  private final Bucket tokens = perMinute(QuotaRun.TPM);
  private final boolean refunds;

  BucketContender(Setup setup, boolean refunds) {
    super(setup);
    this.refunds = refunds;
  }

  @Override
  public String call(String question) throws InterruptedException {
    requests.asBlocking().consume(1);
    tokens
        .asBlocking()
        .consume(encoding.countTokens(question) + FRAMING_TOKENS + Script.OUTPUT_CAP);
    var reply = send(question);
    if (refunds) {
      tokens.addTokens(Script.OUTPUT_CAP - reply.usage().orElseThrow().completionTokens());
    }
    return read(reply);
  }

  private static Bucket perMinute(long amount) {
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(amount).refillGreedy(amount, Duration.ofMinutes(1)))
        .build();
  }
}
