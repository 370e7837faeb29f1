package dev.outfall.engine;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What a checkpoint holds for one table.
 *
 * @param written the table as it was last written, under its destination's name
 * @param filter see {@link Transform#filterDigest}
 * @param source the source's own position
 */
record Position(Resource written, String filter, VersionedBytes source) {
  private static final int VERSION = 1;
  private static final VersionedBytes NOWHERE = new VersionedBytes(0, new byte[0]);
  private static final FieldNote SOURCE_TYPE = FieldNote.typeIn("source");

  static Position of(Flow flow, VersionedBytes source) {
    return new Position(flow.lead().to, flow.lead().transform.filterDigest, source);
  }

  /** Returns what stays of a captured table that was reset: that its rows are this pipeline's. */
  static Position forgotten(Resource written) {
    return new Position(written, "", NOWHERE);
  }

  Position at(VersionedBytes further) {
    return new Position(written, filter, further);
  }

  boolean isForgotten() {
    return source.equals(NOWHERE);
  }

  /** Refuses to go on where new rows would not fit those behind the checkpoint. */
  void refuseMisfit(TableName name, Transform now) {
    TableName destination = now.output.name();
    if (!written.name().qualified().equals(destination.qualified())) {
      throw Resume.misfit(
          name,
          "its checkpoint is of rows that went to " + written.name() + ", not " + destination);
    } else if (!filter.equals(now.filterDigest)) {
      throw Resume.misfit(name, "its checkpoint is of another --where");
    }
    for (Field field : now.output.fields()) {
      int index = written.indexOf(field.getName());
      Optional<String> mask = Mask.NOTE.of(field);
      Optional<String> was = index < 0 ? mask : Mask.NOTE.of(written.fields().get(index));
      if (!was.equals(mask)) {
        String how =
            was.isEmpty()
                ? "not masked"
                : mask.isEmpty() ? "masked" : "masked under another " + Mask.VARIABLE;
        throw Resume.misfit(name, "the earlier rows of \"" + field.getName() + "\" were " + how);
      }
    }
  }

  VersionedBytes toBytes() {
    return VersionedBytes.write(
        VERSION,
        out -> {
          Stored.writeResource(
              out,
              new Resource(
                  written.name(),
                  written.fields().stream().map(Position::bare).toList(),
                  written.key()));
          out.writeUTF(filter);
          source.writeTo(out);
        });
  }

  static Position read(VersionedBytes stored) {
    return stored.read(
        VERSION,
        in -> new Position(Stored.readResource(in), in.readUTF(), VersionedBytes.readFrom(in)));
  }

  /**
   * Keeps the notes that tell whether a column has changed. Others can be long, and every commit
   * stores these.
   */
  private static Field bare(Field field) {
    Field bare =
        field.getType() instanceof ArrowType.Decimal decimal
            ? ColumnType.decimal(
                field.getName(), decimal.getPrecision(), decimal.getScale(), field.isNullable())
            : ColumnType.of(field).field(field.getName(), field.isNullable());
    for (FieldNote note :
        List.of(FieldNote.MAX_LENGTH, FieldNote.CAPACITY, Mask.NOTE, SOURCE_TYPE)) {
      Optional<String> value = note.equals(SOURCE_TYPE) ? FieldNote.anyType(field) : note.of(field);
      bare = value.isPresent() ? note.on(bare, value.get()) : bare;
    }
    return bare;
  }
}
