package dev.outfall.kinesis;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.async.Settings;
import java.util.Locale;

/** What a stream's description says about the records that it takes. */
record StreamFacts(boolean beingCreated, boolean ignoresKeys, long largestRecord) {
  /** For a stream that could not be described. The first write finds any fault. */
  static final StreamFacts UNKNOWN = new StreamFacts(false, false, Long.MAX_VALUE);

  void check(String stream, Settings settings, boolean keyed) {
    if (beingCreated) {
      throw new OutfallException(
          ErrorCode.UNAVAILABLE, "the stream " + stream + " is still being created");
    }
    if (ignoresKeys && keyed && settings.ordered()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "the stream " + stream + " spreads records by itself, so it keeps no order per key")
          .hint(
              "Set its distribution strategy to USER_PARTITION_KEY, or the option ordered=false.");
    }
    if (settings.maxRecordSizeInBytes() > largestRecord) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              String.format(
                  Locale.ROOT,
                  "maxRecordSizeInBytes is %,d, and the stream %s takes %,d",
                  settings.maxRecordSizeInBytes(),
                  stream,
                  largestRecord))
          .hint("Lower the option, or raise the stream's maximum record size.");
    }
  }
}
