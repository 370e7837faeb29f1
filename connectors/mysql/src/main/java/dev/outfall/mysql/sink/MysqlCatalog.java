package dev.outfall.mysql.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.SqlCatalog;
import dev.outfall.mysql.catalog.SinkTypes;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Optional;

/** The address's database, outside a run. */
record MysqlCatalog(MysqlSession session) implements SqlCatalog {
  private static final CheckpointTable.Dialect DIALECT =
      new CheckpointTable.Dialect(
          "VARBINARY(760)",
          "INSERT INTO %s (pipeline, fence) VALUES (?, 1) ON DUPLICATE KEY UPDATE fence = fence + 1",
          "SELECT fence, progress FROM %s WHERE pipeline = ? FOR UPDATE",
          " ENGINE=InnoDB");
  private static final String PARTS =
      """
      SELECT TABLE_NAME, TABLE_COMMENT FROM information_schema.TABLES
      WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME LIKE '!_outfall!_part!_%' ESCAPE '!'""";

  static CheckpointTable checkpointsOn(MysqlSession session) {
    return new CheckpointTable(session, CheckpointTable.NAME, DIALECT);
  }

  @Override
  public Optional<StoredTable> find(TableName name) {
    return StoredTable.find(session, TableDefinition.tableName(name));
  }

  @Override
  public Preview.Outline outline(Resource resource, WritePolicy policy) {
    TableDefinition definition = define(resource, policy);
    return SqlCatalog.outlineOf(
        resource,
        field -> SinkTypes.form(field, definition.type(field)),
        List.of(definition.creation(resource.name().toString())));
  }

  TableDefinition define(Resource resource, WritePolicy policy) {
    TableDefinition.checkColumns(resource);
    SinkTypes types = new SinkTypes(session.mariadb(), () -> SinkTypes.collationsOf(session));
    return new TableDefinition(types, resource, policy);
  }

  @Override
  public List<CheckpointTable> checkpoints() {
    return StoredTable.exists(session, CheckpointTable.NAME)
        ? List.of(checkpointsOn(session))
        : List.of();
  }

  @Override
  public List<PartNote> parts() {
    return session
        .query(PARTS, row -> PartNote.parse(Sql.quote(row.getString(1)), row.getString(2)))
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  /** A backup or a lost writer may hold a table for hours, and a later commit comes back to it. */
  @Override
  public void drop(List<String> parts) {
    session.execute("SET lock_wait_timeout = 1");
    for (String part : parts) {
      try {
        session.execute("DROP TABLE IF EXISTS " + part);
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.LOCK_TIMEOUT) {
          throw e;
        }
      }
    }
  }
}
