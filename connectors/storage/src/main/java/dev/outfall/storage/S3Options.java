package dev.outfall.storage;

import dev.outfall.api.Option;
import java.net.URI;

/** The settings of S3, apart from the SDK so that declaring them loads none of it. */
final class S3Options {
  static final Option<URI> ENDPOINT =
      Option.url("endpoint", "The address of a store that is compatible with S3.");

  static final Option<String> REGION =
      Option.of(
          "region",
          "a region such as eu-west-1",
          "The region of S3. By default that of AWS_REGION or of the profile, else the bucket's.",
          S3Options::region);

  private S3Options() {}

  private static String region(String text) {
    if (!text.matches("[A-Za-z0-9-]+")) {
      throw new IllegalArgumentException("not a region");
    }
    return text;
  }
}
