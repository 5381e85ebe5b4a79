package dev.sluice.examples.service;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Starts the service, with the key and address in OPENAI_API_KEY and OPENAI_BASE_URL. */
@SpringBootApplication(proxyBeanMethods = false)
public final class ChatService {
  public static void main(String[] args) {
    SpringApplication.run(ChatService.class, args);
  }
}
