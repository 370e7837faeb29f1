package dev.outfall.jdbc.log;

import dev.outfall.api.VersionedBytes;
import dev.outfall.jdbc.LogPositions;

/** What a checkpoint holds for a captured table. */
public record TablePosition<P extends LogPoint<P>, F extends Fingerprint>(P point, F fingerprint) {
  /** Takes the version of the database's format, which covers both parts. */
  VersionedBytes toBytes(int version) {
    return LogPositions.write(
        version,
        out -> {
          point.writeTo(out);
          fingerprint.writeTo(out);
        });
  }
}
