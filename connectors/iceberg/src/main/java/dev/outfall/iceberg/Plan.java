package dev.outfall.iceberg;

import dev.outfall.api.Stored;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * All that an epoch does to its tables. Once the ledger names it, any process can carry it out.
 *
 * @param existing the tables that were there before it
 */
record Plan(
    Epoch epoch, long fence, Instant time, List<TableIdentifier> existing, List<Step> steps) {
  /** How the name of its file begins. */
  static final String PREFIX = "plan-";

  private static final int VERSION = 1;

  static Map<TableIdentifier, List<Step>> byTable(List<Step> steps) {
    return steps.stream()
        .collect(Collectors.groupingBy(Step::table, LinkedHashMap::new, Collectors.toList()));
  }

  byte[] toBytes() {
    return Forms.pack(
        VERSION,
        out -> {
          Stored.writeText(out, epoch.pipeline());
          Stored.writeText(out, epoch.lineage());
          out.writeLong(epoch.number());
          out.writeLong(fence);
          out.writeLong(time.toEpochMilli());
          Stored.writeList(out, existing, Forms::writeTable);
          Step.toBytes(steps).writeTo(out);
        });
  }

  static Plan fromBytes(byte[] bytes) {
    return Forms.unpack(
        bytes,
        VERSION,
        in ->
            new Plan(
                new Epoch(Stored.readText(in), Stored.readText(in), in.readLong()),
                in.readLong(),
                Instant.ofEpochMilli(in.readLong()),
                Stored.readList(in, Forms::readTable),
                Step.fromBytes(VersionedBytes.readFrom(in))));
  }
}
