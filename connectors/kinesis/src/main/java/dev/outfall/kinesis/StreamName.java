package dev.outfall.kinesis;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A stream's name, or its ARN. */
record StreamName(String text) {
  private static final Pattern SHAPE =
      Pattern.compile(
          "(?:arn:aws[a-z-]*:kinesis:([a-z0-9-]+):[0-9]{12}:stream/)?[A-Za-z0-9_.-]{1,128}");

  /** Returns nothing for {@code kinesis://} alone, under which each table names its stream. */
  static Optional<StreamName> in(Address address) {
    String text = address.rest().replaceAll("^//|/$", "");
    if (!text.isEmpty() && !isValid(text)) {
      throw refusal(ErrorCode.USAGE, "the address");
    }
    return Optional.of(text).filter(name -> !name.isEmpty()).map(StreamName::new);
  }

  static boolean isValid(String text) {
    return SHAPE.matcher(text).matches();
  }

  static OutfallException refusal(ErrorCode code, String what) {
    return new OutfallException(code, what + " does not name a stream")
        .hint(
            "A stream's name has up to 128 letters, digits, \"_\", \"-\" and \".\". Its ARN works too.");
  }

  boolean isArn() {
    return text.startsWith("arn:");
  }

  Optional<String> region() {
    Matcher shape = SHAPE.matcher(text);
    return Optional.ofNullable(shape.matches() ? shape.group(1) : null);
  }
}
