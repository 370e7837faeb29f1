package dev.outfall.engine;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What a checkpoint holds for one table.
 *
 * @param written the table as it was last written, under its destination's name
 * @param source the source's own position
 */
record Position(Resource written, VersionedBytes source) {
  private static final int VERSION = 1;
  private static final VersionedBytes NOWHERE = new VersionedBytes(0, new byte[0]);

  /** Returns what stays of a captured table that was reset: that its rows are this pipeline's. */
  static Position forgotten(Resource written) {
    return new Position(written, NOWHERE);
  }

  boolean isForgotten() {
    return source.equals(NOWHERE);
  }

  VersionedBytes toBytes() {
    return VersionedBytes.write(
        VERSION,
        out -> {
          written.name().writeTo(out);
          out.writeInt(written.fields().size());
          for (Field field : written.fields()) {
            writeField(field, out);
          }
          out.writeInt(written.key().size());
          for (String column : written.key()) {
            out.writeUTF(column);
          }
          source.writeTo(out);
        });
  }

  static Position read(VersionedBytes stored) {
    return stored.read(
        VERSION,
        in -> {
          TableName name = TableName.readFrom(in);
          List<Field> fields = new ArrayList<>();
          for (int left = in.readInt(); left > 0; left--) {
            fields.add(readField(in));
          }
          List<String> key = new ArrayList<>();
          for (int left = in.readInt(); left > 0; left--) {
            key.add(in.readUTF());
          }
          return new Position(new Resource(name, fields, key), VersionedBytes.readFrom(in));
        });
  }

  private static void writeField(Field field, DataOutputStream out) throws IOException {
    out.writeUTF(field.getName());
    out.writeBoolean(field.isNullable());
    out.writeUTF(ColumnType.of(field).name());
    if (field.getType() instanceof ArrowType.Decimal decimal) {
      out.writeByte(decimal.getPrecision());
      out.writeByte(decimal.getScale());
    }
    out.writeUTF(FieldNote.MAX_LENGTH.of(field).orElse(""));
    out.writeUTF(FieldNote.anyType(field).orElse(""));
  }

  private static Field readField(DataInputStream in) throws IOException {
    String name = in.readUTF();
    boolean nullable = in.readBoolean();
    ColumnType type = ColumnType.valueOf(in.readUTF());
    Field field =
        type == ColumnType.DECIMAL
            ? ColumnType.decimal(name, in.readByte(), in.readByte(), nullable)
            : type.field(name, nullable);
    for (FieldNote note : List.of(FieldNote.MAX_LENGTH, FieldNote.typeIn("source"))) {
      String value = in.readUTF();
      field = value.isEmpty() ? field : note.on(field, value);
    }
    return field;
  }
}
