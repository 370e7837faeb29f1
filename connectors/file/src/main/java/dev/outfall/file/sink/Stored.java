package dev.outfall.file.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ColumnType;
import dev.outfall.api.VersionedBytes;
import dev.outfall.storage.Staged;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** The stored forms of what commit records are made of. */
final class Stored {
  /** Writes one element. */
  @FunctionalInterface
  interface Element<T> {
    void write(DataOutputStream out, T element) throws IOException;
  }

  private Stored() {}

  static <T> void writeList(DataOutputStream out, Collection<T> list, Element<T> element)
      throws IOException {
    out.writeInt(list.size());
    for (T each : list) {
      element.write(out, each);
    }
  }

  static <T> List<T> readList(DataInputStream in, VersionedBytes.Reader<T> element)
      throws IOException {
    List<T> list = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      list.add(element.read(in));
    }
    return List.copyOf(list);
  }

  static void writeBytes(DataOutputStream out, byte[] bytes) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  static byte[] readBytes(DataInputStream in) throws IOException {
    return in.readNBytes(in.readInt());
  }

  static void writeText(DataOutputStream out, String text) throws IOException {
    writeBytes(out, text.getBytes(UTF_8));
  }

  static String readText(DataInputStream in) throws IOException {
    return new String(readBytes(in), UTF_8);
  }

  /** Refuses a path that leads out of the folder, since files are read and removed by it. */
  static String readPath(DataInputStream in) throws IOException {
    String path = readText(in);
    if (("/" + path + "/").matches("(?s).*(/\\.{0,2}/|\\\\).*")) {
      throw new IOException("not a path inside the folder: " + path);
    }
    return path;
  }

  static void writeStaged(DataOutputStream out, Staged file) throws IOException {
    writeText(out, file.staging());
    writeText(out, file.target());
  }

  static Staged readStaged(DataInputStream in) throws IOException {
    return new Staged(readPath(in), readPath(in));
  }

  static void writeMap(DataOutputStream out, Map<String, String> map) throws IOException {
    out.writeInt(map.size());
    for (Map.Entry<String, String> entry : map.entrySet()) {
      writeText(out, entry.getKey());
      writeText(out, entry.getValue());
    }
  }

  static Map<String, String> readMap(DataInputStream in) throws IOException {
    Map<String, String> map = new HashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      map.put(readText(in), readText(in));
    }
    return Map.copyOf(map);
  }

  static void writeField(DataOutputStream out, Field field) throws IOException {
    writeText(out, field.getName());
    out.writeUTF(ColumnType.of(field).name());
    if (field.getType() instanceof ArrowType.Decimal decimal) {
      out.writeByte(decimal.getPrecision());
      out.writeByte(decimal.getScale());
    }
    out.writeBoolean(field.isNullable());
    writeMap(out, field.getMetadata());
  }

  static Field readField(DataInputStream in) throws IOException {
    String name = readText(in);
    ColumnType type = ColumnType.valueOf(in.readUTF());
    Field bare =
        type == ColumnType.DECIMAL
            ? ColumnType.decimal(name, in.readByte(), in.readByte(), true)
            : type.field(name, true);
    return new Field(
        name, new FieldType(in.readBoolean(), bare.getType(), null, readMap(in)), List.of());
  }
}
