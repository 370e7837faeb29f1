package dev.outfall.storage;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import java.net.URI;
import java.util.List;

/** The settings of S3, apart from the SDK so that declaring them loads none of it. */
final class S3Options {
  static final Option<URI> ENDPOINT =
      Option.of(
          "endpoint",
          "a URL such as http://localhost:9000",
          "The address of a store that is compatible with S3.",
          S3Options::endpoint);

  static final Option<String> REGION =
      Option.of(
          "region",
          "a region such as eu-west-1",
          "The region of S3. By default that of AWS_REGION or of the profile, else the bucket's.",
          S3Options::region);

  private S3Options() {}

  private static URI endpoint(String text) {
    if (text.contains("@")) {
      // The usual refusal would repeat the value, password and all.
      throw new OutfallException(ErrorCode.USAGE, "the option endpoint takes no credentials")
          .hint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.");
    }
    URI uri = URI.create(text.strip());
    if (!List.of("http", "https").contains(String.valueOf(uri.getScheme()))
        || uri.getHost() == null) {
      throw new IllegalArgumentException("not a URL of HTTP");
    }
    return uri;
  }

  private static String region(String text) {
    if (!text.matches("[A-Za-z0-9-]+")) {
      throw new IllegalArgumentException("not a region");
    }
    return text;
  }
}
