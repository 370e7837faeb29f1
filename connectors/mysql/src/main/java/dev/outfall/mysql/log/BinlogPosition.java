package dev.outfall.mysql.log;

import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.LogPositions;
import dev.outfall.mysql.catalog.MysqlColumn;
import java.util.List;

/**
 * What a checkpoint holds for a captured table.
 *
 * @param columns as they were at that point, which the catalog may no longer say
 * @param gone whether the table had been dropped or renamed by then
 */
public record BinlogPosition(
    BinlogPoint point, List<MysqlColumn> columns, List<String> key, boolean gone) {
  private static final int VERSION = 1;
  // Tells it from a position in another system's log.
  private static final String SYSTEM = "binlog";

  public static BinlogPosition read(TableName table, VersionedBytes stored) {
    return LogPositions.read(
        table,
        stored,
        VERSION,
        in -> {
          if (!in.readUTF().equals(SYSTEM)) {
            throw Resume.misfit(table, "its checkpoint is of another kind of database");
          }
          return new BinlogPosition(
              BinlogPoint.readFrom(in),
              Stored.readList(in, MysqlColumn::readFrom),
              Stored.readList(in, Stored::readText),
              in.readBoolean());
        });
  }

  VersionedBytes toBytes() {
    return LogPositions.write(
        VERSION,
        out -> {
          out.writeUTF(SYSTEM);
          point.writeTo(out);
          Stored.writeList(out, columns, MysqlColumn::writeTo);
          Stored.writeList(out, key, Stored::writeText);
          out.writeBoolean(gone);
        });
  }
}
