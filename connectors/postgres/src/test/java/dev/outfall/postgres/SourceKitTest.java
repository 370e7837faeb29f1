package dev.outfall.postgres;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.fixtures.Literals;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.User;
import dev.outfall.testkit.SqlSourceConformance;
import java.util.List;
import java.util.Map;

/** psql writes what the source reads. */
class SourceKitTest extends SqlSourceConformance {
  private static final Map<ColumnType, String> TYPES = Map.of(ColumnType.BINARY, "bytea");

  private record Postgres(PostgresServer.Database database) implements LoggedDatabase {
    @Override
    public String address() {
      return database.as(User.READER).url();
    }

    @Override
    public String writerAddress() {
      return database.as(User.WRITER).url();
    }

    @Override
    public String captureAddress() {
      return database.as(User.REPLICATOR).url();
    }

    @Override
    public String sql(String script) {
      return database.sql(script);
    }

    @Override
    public String dropKey(String table) {
      return "drop constraint " + table + "_pkey";
    }

    @Override
    public void add(Resource table, List<List<Object>> rows) {
      sql(
          Literals.sql(
              table,
              rows,
              TYPES,
              "convert_from(decode('%s', 'hex'), 'UTF8')::%s",
              "decode('%s', 'hex')"));
    }

    @Override
    public void close() {
      database.drop();
    }
  }

  @Override
  protected SourceFactory factory() {
    return new PostgresSourceFactory();
  }

  @Override
  protected Database newOrigin() {
    return new Postgres(PostgresServer.shared().newDatabase());
  }
}
