package dev.outfall.sqlite.schema;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.ddl.DdlWriter;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.schema.DatabaseSchema;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.sink.Destination;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteOpenMode;

/** SQLite at either end of a migration. */
public record SqliteDialect(Path path, Duration lockTimeout) implements Dialect {
  @Override
  public Session connect(boolean writes) {
    if (!writes) {
      return Files.notExists(path)
          ? Database.empty()
          : Database.open(path, SQLiteOpenMode.READONLY, lockTimeout, () -> false);
    }
    Database database = new Destination(path, lockTimeout).lock(() -> false);
    database.execute("COMMIT");
    return database;
  }

  @Override
  public <T> T transaction(Session session, Supplier<T> work) {
    session.execute("BEGIN");
    return session.committing(work);
  }

  @Override
  public DatabaseSchema read(Session session, List<Resource> tables) {
    return new SqliteSchemaReader((Database) session).read(tables);
  }

  @Override
  public DdlWriter writer(Session session) {
    return new SqliteDdl();
  }

  @Override
  public Optional<String> find(Session session, TableName table) {
    return StoredTable.find((Database) session, table.toString())
        .map(found -> Sql.quote(found.name()));
  }

  @Override
  public boolean lacksFeature(SQLException error) {
    return SqliteErrors.code(error) == SQLiteErrorCode.SQLITE_ERROR;
  }

  @Override
  public boolean buildsInParallel() {
    return false;
  }
}
