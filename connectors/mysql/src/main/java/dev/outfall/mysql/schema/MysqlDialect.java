package dev.outfall.mysql.schema;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.ddl.DdlWriter;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.schema.DatabaseSchema;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** MySQL or MariaDB at either end of a migration. */
public record MysqlDialect(Server server) implements Dialect {
  // A table, an index, a primary key, a check or a foreign key exists already.
  private static final Set<Integer> EXISTS = Set.of(1050, 1061, 1068, 1826, 3822);
  // A key is too long, a check or a foreign key is not allowed there, or a view lacks its table.
  private static final Set<Integer> UNSUPPORTED =
      Set.of(
          1005, 1071, 1146, 1170, 1215, 1305, 1356, 1822, 1830, 1901, 1905, 3104, 3152, 3780, 3814,
          3815, 3818, 3823);

  @Override
  public Session connect(boolean writes) {
    MysqlSession session = server.connectAside();
    // With them, adding a foreign key copies its table. Each key is tested by a query instead.
    session.execute("SET foreign_key_checks = 0");
    return session;
  }

  /** DDL commits by itself. */
  @Override
  public <T> T transaction(Session session, Supplier<T> work) {
    return work.get();
  }

  @Override
  public DatabaseSchema read(Session session, List<Resource> tables) {
    return new MysqlSchemaReader((MysqlSession) session).read(tables);
  }

  @Override
  public DdlWriter writer(Session session) {
    return new MysqlDdl((MysqlSession) session);
  }

  @Override
  public Optional<String> find(Session session, TableName table) {
    return Optional.of(Sql.quote(table.toString()))
        .filter(unused -> StoredTable.exists((MysqlSession) session, table.toString()));
  }

  @Override
  public boolean lacksFeature(SQLException error) {
    return UNSUPPORTED.contains(error.getErrorCode()) && !wasDone(error);
  }

  @Override
  public boolean wasDone(SQLException error) {
    // MariaDB gives a foreign key's duplicate name only as the number of InnoDB's error.
    return EXISTS.contains(error.getErrorCode())
        || (error.getErrorCode() == 1005
            && String.valueOf(error.getMessage()).contains("errno: 121"));
  }
}
