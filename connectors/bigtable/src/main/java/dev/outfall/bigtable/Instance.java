package dev.outfall.bigtable;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One Bigtable instance. */
record Instance(String project, String name) {
  static final String SCHEME = "bigtable://";
  // The project of an old organization has its domain in front, as in example.com:shop.
  private static final Pattern SHAPE = Pattern.compile("(\\w[\\w.:-]*)/(\\w[\\w-]*)/?");

  static Instance in(Address address) {
    Matcher parts =
        SHAPE.matcher(address.rest().startsWith("//") ? address.rest().substring(2) : "");
    if (!parts.matches()) {
      throw new OutfallException(ErrorCode.USAGE, "the address is not bigtable://PROJECT/INSTANCE")
          .hint("Give the ids of both. To name a table, use --into.");
    }
    return new Instance(parts.group(1), parts.group(2));
  }

  boolean isValid() {
    return SHAPE.matcher(project + "/" + name + "/").matches();
  }

  @Override
  public String toString() {
    return SCHEME + project + "/" + name;
  }
}
