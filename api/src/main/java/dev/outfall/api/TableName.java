package dev.outfall.api;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The name of a table, exactly as its system spells it.
 *
 * @param schema null where the system has no schemas, or the destination's default is meant
 * @param inDefaultSchema whether the bare name is enough in a system without schemas
 */
public record TableName(@Nullable String schema, String name, boolean inDefaultSchema)
    implements TableRef {

  public static TableName of(String name) {
    return new TableName(null, name, true);
  }

  public static TableName of(String schema, String name) {
    return new TableName(schema, name, false);
  }

  @Override
  public TableName tableName() {
    return this;
  }

  /** Writes the name into stored state. */
  public void writeTo(DataOutputStream out) throws IOException {
    out.writeUTF(schema == null ? "" : schema);
    out.writeUTF(name);
    out.writeBoolean(inDefaultSchema);
  }

  public static TableName readFrom(DataInputStream in) throws IOException {
    String schema = in.readUTF();
    return new TableName(schema.isEmpty() ? null : schema, in.readUTF(), in.readBoolean());
  }

  /** Returns {@code schema.name} wherever there is a schema. */
  public String qualified() {
    return schema == null ? name : schema + "." + name;
  }

  /** Returns the name for reports, and for destinations without schemas. */
  @Override
  public String toString() {
    return inDefaultSchema ? name : qualified();
  }
}
