package dev.outfall.iceberg;

import dev.outfall.api.Stored;
import dev.outfall.api.VersionedBytes;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * One piece of an epoch's work on a table, as a writer describes it to the committer.
 *
 * @param layout how the writer saw the table
 * @param truncate whether all earlier rows go first
 * @param marker of the claim on its files, if it has any
 * @param files data files, or under a keyed mode those of a {@link ChangeFile}
 */
record Step(
    TableIdentifier table,
    Shape shape,
    Layout layout,
    boolean truncate,
    Optional<String> marker,
    List<WrittenFile> files) {
  private static final int VERSION = 1;

  /**
   * A table's place, columns and partitions.
   *
   * @param ids the field id of each of the resource's columns
   */
  record Layout(String location, Schema schema, PartitionSpec spec, List<Integer> ids) {}

  static VersionedBytes toBytes(List<Step> steps) {
    return VersionedBytes.write(
        VERSION, out -> Stored.writeList(out, steps, (to, step) -> step.writeTo(to)));
  }

  static List<Step> fromBytes(VersionedBytes bytes) {
    return bytes.read(VERSION, in -> Stored.readList(in, Step::readFrom));
  }

  private void writeTo(DataOutputStream out) throws IOException {
    Forms.writeTable(out, table);
    shape.writeTo(out);
    Stored.writeText(out, layout.location);
    Stored.writeText(out, SchemaParser.toJson(layout.schema));
    Stored.writeText(out, PartitionSpecParser.toJson(layout.spec));
    Stored.writeList(out, layout.ids, DataOutputStream::writeInt);
    out.writeBoolean(truncate);
    Stored.writeList(out, marker.stream().toList(), Stored::writeText);
    Stored.writeList(out, files, (to, file) -> file.writeTo(to));
  }

  private static Step readFrom(DataInputStream in) throws IOException {
    TableIdentifier table = Forms.readTable(in);
    Shape shape = Shape.readFrom(in);
    String location = Stored.readText(in);
    Schema schema = SchemaParser.fromJson(Stored.readText(in));
    Layout layout =
        new Layout(
            location,
            schema,
            PartitionSpecParser.fromJson(schema, Stored.readText(in)),
            Stored.readList(in, DataInputStream::readInt));
    return new Step(
        table,
        shape,
        layout,
        in.readBoolean(),
        Stored.readList(in, Stored::readText).stream().findFirst(),
        Stored.readList(in, WrittenFile::readFrom));
  }
}
