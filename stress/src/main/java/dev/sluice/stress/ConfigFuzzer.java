package dev.sluice.stress;

import dev.sluice.Sluice;
import dev.sluice.yaml.ConfigException;
import dev.sluice.yaml.SluiceConfig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Any bytes as a configuration file. It opens no store and builds no client that they name. */
public final class ConfigFuzzer {
  private static final String KEY = "sk-proj-Zq81mXw04LbT7vRk2Yh";
  private static final Path FILE = temporaryFile();

  private ConfigFuzzer() {}

  public static void fuzzerTestOneInput(byte[] yaml) throws IOException {
    Files.write(FILE, yaml);
    try (SluiceConfig config = SluiceConfig.load(FILE, variable -> KEY)) {
      config.applyTo(Sluice.builder());
      config.baseUrl();
      config.apiKey();
      config.account(null, null).ifPresent(SluiceConfig.Account::apiKey);
      config.store();
      config.options("acme");
    } catch (ConfigException documented) {
      if (documented.toString().contains(KEY)) {
        throw new AssertionError("The key shows", documented);
      }
    }
  }

  private static Path temporaryFile() {
    try {
      return Files.createTempFile("sluice", ".yaml");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void fuzzerTearDown() throws IOException {
    Files.delete(FILE);
  }
}
