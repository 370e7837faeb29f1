package dev.outfall.postgres.log;

import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.jdbc.LogPositions;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * What a checkpoint holds for a captured table. The log says nothing of DDL, so the rest is what it
 * takes to tell what has happened to the table since.
 *
 * @param membership changes when the table leaves its publication and comes back
 * @param columns the numbers of the columns that the destination has, by name
 * @param lastColumn a column with a higher number is new
 * @param files by partition, or for the table itself: its file while it had just those columns
 */
public record LogPosition(
    LogPoint point,
    long oid,
    long membership,
    Map<String, Integer> columns,
    int lastColumn,
    Map<Long, Long> files) {
  private static final int VERSION = 1;

  VersionedBytes toBytes() {
    return LogPositions.write(
        VERSION,
        out -> {
          out.writeUTF(point.database());
          out.writeInt(point.timeline());
          out.writeLong(point.lsn());
          out.writeLong(point.time().toEpochMilli());
          out.writeLong(oid);
          out.writeLong(membership);
          out.writeInt(columns.size());
          for (Map.Entry<String, Integer> column : columns.entrySet()) {
            out.writeUTF(column.getKey());
            out.writeInt(column.getValue());
          }
          out.writeInt(lastColumn);
          out.writeInt(files.size());
          for (Map.Entry<Long, Long> file : files.entrySet()) {
            out.writeLong(file.getKey());
            out.writeLong(file.getValue());
          }
        });
  }

  public static LogPosition read(TableName table, VersionedBytes stored) {
    return LogPositions.read(
        table,
        stored,
        VERSION,
        in -> {
          LogPoint point =
              new LogPoint(
                  in.readUTF(), in.readInt(), in.readLong(), Instant.ofEpochMilli(in.readLong()));
          long oid = in.readLong();
          long membership = in.readLong();
          Map<String, Integer> columns = new LinkedHashMap<>();
          for (int left = in.readInt(); left > 0; left--) {
            columns.put(in.readUTF(), in.readInt());
          }
          int lastColumn = in.readInt();
          Map<Long, Long> files = new LinkedHashMap<>();
          for (int left = in.readInt(); left > 0; left--) {
            files.put(in.readLong(), in.readLong());
          }
          return new LogPosition(point, oid, membership, columns, lastColumn, files);
        });
  }
}
