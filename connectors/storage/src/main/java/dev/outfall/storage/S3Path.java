package dev.outfall.storage;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A bucket and a key. The key is taken as written, with no escapes. */
record S3Path(String bucket, String key) {
  private static final Pattern FORM = Pattern.compile("(?is)s3://([a-z0-9._-]+)(?:/(.*))?");

  static S3Path of(Address address) {
    return of(address.text());
  }

  static S3Path of(String path) {
    Matcher parts = FORM.matcher(path);
    if (!parts.matches()) {
      throw new OutfallException(ErrorCode.USAGE, "it does not name a bucket")
          .hint("Write s3://bucket/path. Credentials come from the AWS_ variables or a profile.");
    }
    return new S3Path(parts.group(1), parts.group(2) == null ? "" : parts.group(2));
  }

  S3Path withKey(String other) {
    return new S3Path(bucket, other);
  }

  @Override
  public String toString() {
    return "s3://" + bucket + "/" + key;
  }
}
