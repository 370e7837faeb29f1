package dev.outfall.mysql.catalog;

import dev.outfall.api.Stored;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** A column of a table, of a result or of the log. */
public record MysqlColumn(String name, MysqlType type, boolean nullable) {

  public static MysqlColumn readFrom(DataInputStream in) throws IOException {
    return new MysqlColumn(in.readUTF(), MysqlType.parse(Stored.readText(in)), in.readBoolean());
  }

  public static void writeTo(DataOutputStream out, MysqlColumn column) throws IOException {
    out.writeUTF(column.name);
    Stored.writeText(out, column.type.toString());
    out.writeBoolean(column.nullable);
  }

  /** Finds a column as the server does, in any case. */
  public static Optional<MysqlColumn> find(List<MysqlColumn> columns, String name) {
    return columns.stream().filter(column -> column.name.equalsIgnoreCase(name)).findFirst();
  }

  public MysqlColumn withType(MysqlType other) {
    return new MysqlColumn(name, other, nullable);
  }
}
