package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.sluice.errors.ErrorKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProviderTest {
  @Test
  void everyProfileIsFoundByItsNameAndItsBaseUrl() {
    for (Provider provider : Provider.all()) {
      assertThat(Provider.named(provider.name())).isSameAs(provider);
      provider.baseUrl().ifPresent(url -> assertThat(Provider.forBaseUrl(url)).isSameAs(provider));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "https://eu.api.openai.com/v1, openai",
    "https://API.OPENAI.COM/v1, openai",
    "https://shop.openai.azure.com/openai/v1, azure",
    "http://gpu-box:11434/v1, ollama",
    "https://api.openai.com.example/v1, generic",
    "https://notopenrouter.ai/v1, generic",
    "https://gateway.example/api.openai.com, generic",
    "not a url, generic"
  })
  void theHostChoosesTheProfile(String url, String name) {
    assertThat(Provider.forBaseUrl(url).name()).isEqualTo(name);
  }

  @Test
  void anUnknownNameListsTheKnownOnes() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Provider.named("grok"))
        .withMessageContainingAll("grok", "groq", "xai");
  }

  @Test
  void aBuilderNeverChangesAProfileThatExists() {
    Provider.Builder builder = Provider.AZURE.toBuilder();
    Provider before = builder.build();
    Provider after = builder.auth("x-key", "Key ").error(400, "busy", ErrorKind.SERVER).build();

    assertThat(after.authHeader()).isEqualTo("x-key");
    assertThat(after.deploymentUrls()).isTrue();
    assertThat(before.authHeader()).isEqualTo("api-key");
    assertThat(before.errorRules()).isEmpty();
  }

  @Test
  void anIllegalAuthHeaderIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Provider.builder("mine").auth("x-key\r\nhost", ""));
  }
}
