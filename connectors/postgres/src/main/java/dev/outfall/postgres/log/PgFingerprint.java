package dev.outfall.postgres.log;

import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.jdbc.LogPositions;
import dev.outfall.jdbc.log.Fingerprint;
import dev.outfall.jdbc.log.TablePosition;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The log says nothing of DDL, so this is what it takes to tell what has happened to a table.
 *
 * @param membership changes when the table leaves its publication and comes back
 * @param columns the numbers of the columns that the destination has, by name
 * @param lastColumn a column with a higher number is new
 * @param files by partition, or for the table itself: its file while it had just those columns
 * @param definition absent in version 1
 */
public record PgFingerprint(
    long oid,
    long membership,
    Map<String, Integer> columns,
    int lastColumn,
    Map<Long, Long> files,
    Optional<Definition> definition)
    implements Fingerprint {
  static final int VERSION = 3;

  /** Whether the destination has rows of partitions that the source has dropped. Stored by name. */
  public enum Archive {
    NONE,
    /** The pipeline began under a release that kept them unasked. */
    POSSIBLE,
    KEPT
  }

  /**
   * What else can change the meaning of a table's log. See {@link TableState} for most of it.
   *
   * @param publication see {@link Publication#versions}
   * @param attributes by leaf, like the files and the toasts
   * @param guards see {@link TableState#guardsOf}; empty in version 2
   */
  public record Definition(
      List<String> key,
      long publication,
      Map<Long, Long> attributes,
      Map<Long, Long> toasts,
      Map<Long, Long> spellings,
      long horizon,
      Archive archive,
      List<Long> guards) {
    static Definition of(TableState table, List<String> key, long publication, Archive archive) {
      return new Definition(
          key,
          publication,
          table.byLeaf(TableState.Leaf::attributes),
          table.byLeaf(TableState.Leaf::toast),
          table.spellings(),
          table.horizon(),
          archive,
          table.guardsOf(key));
    }

    /** While the stream has yet to meet a rename, the key has a name that no index has. */
    Definition orGuardsOf(Definition was) {
      List<Long> known = guards.isEmpty() ? was.guards : guards;
      return new Definition(
          key, publication, attributes, toasts, spellings, horizon, archive, known);
    }

    Definition withKey(List<String> other) {
      return new Definition(
          other, publication, attributes, toasts, spellings, horizon, archive, guards);
    }
  }

  /** Takes a table as its snapshot has it. */
  static PgFingerprint of(TableState table, List<String> key, long membership, long publication) {
    return new PgFingerprint(
        table.oid(),
        membership,
        table.columns(),
        table.lastColumn(),
        table.byLeaf(TableState.Leaf::file),
        Optional.of(Definition.of(table, key, publication, Archive.NONE)));
  }

  /** Reads a position that holds one. */
  public static TablePosition<WalPoint, PgFingerprint> read(
      TableName table, VersionedBytes stored) {
    return LogPositions.read(
        table,
        stored,
        VERSION,
        in ->
            new TablePosition<>(
                WalPoint.readFrom(in, stored.version()), readFrom(in, stored.version())));
  }

  @Override
  public void writeTo(DataOutputStream out) throws IOException {
    out.writeLong(oid);
    out.writeLong(membership);
    out.writeInt(columns.size());
    for (Map.Entry<String, Integer> column : columns.entrySet()) {
      out.writeUTF(column.getKey());
      out.writeInt(column.getValue());
    }
    out.writeInt(lastColumn);
    writeNumbers(out, files);
    out.writeBoolean(definition.isPresent());
    if (definition.isPresent()) {
      Stored.writeList(out, definition.get().key, Stored::writeText);
      out.writeLong(definition.get().publication);
      writeNumbers(out, definition.get().attributes);
      writeNumbers(out, definition.get().toasts);
      writeNumbers(out, definition.get().spellings);
      out.writeLong(definition.get().horizon);
      out.writeUTF(definition.get().archive.name());
      Stored.writeList(out, definition.get().guards, DataOutputStream::writeLong);
    }
  }

  private static PgFingerprint readFrom(DataInputStream in, int version) throws IOException {
    long oid = in.readLong();
    long membership = in.readLong();
    Map<String, Integer> columns = new LinkedHashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      columns.put(in.readUTF(), in.readInt());
    }
    int lastColumn = in.readInt();
    Map<Long, Long> files = readNumbers(in);
    Optional<Definition> definition = Optional.empty();
    if (version > 1 && in.readBoolean()) {
      List<String> key = Stored.readList(in, Stored::readText);
      definition =
          Optional.of(
              new Definition(
                  key,
                  in.readLong(),
                  readNumbers(in),
                  readNumbers(in),
                  readNumbers(in),
                  in.readLong(),
                  Archive.valueOf(in.readUTF()),
                  version > 2 ? Stored.readList(in, DataInputStream::readLong) : List.of()));
    }
    return new PgFingerprint(oid, membership, columns, lastColumn, files, definition);
  }

  private static void writeNumbers(DataOutputStream out, Map<Long, Long> map) throws IOException {
    out.writeInt(map.size());
    for (Map.Entry<Long, Long> entry : map.entrySet()) {
      out.writeLong(entry.getKey());
      out.writeLong(entry.getValue());
    }
  }

  private static Map<Long, Long> readNumbers(DataInputStream in) throws IOException {
    Map<Long, Long> map = new LinkedHashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      map.put(in.readLong(), in.readLong());
    }
    return map;
  }
}
