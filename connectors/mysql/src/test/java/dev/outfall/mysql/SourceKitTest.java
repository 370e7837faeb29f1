package dev.outfall.mysql;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.fixtures.Literals;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.User;
import dev.outfall.testkit.SqlSourceConformance;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** MySQL's client writes what the source reads. */
class SourceKitTest extends SqlSourceConformance {
  private static final Map<ColumnType, String> TYPES =
      Map.of(
          ColumnType.FLOAT32,
          "float",
          ColumnType.NUMBER,
          "decimal(65,10)",
          ColumnType.UUID,
          "char(36)",
          ColumnType.TIME,
          "time(6)",
          ColumnType.TIMESTAMP,
          "datetime(6)");

  private record Mysql(MysqlServer.Database database) implements LoggedDatabase {
    @Override
    public String address() {
      return database.as(User.READER).address();
    }

    @Override
    public String writerAddress() {
      return database.as(User.WRITER).address();
    }

    @Override
    public String captureAddress() {

      return database.as(User.REPLICATOR).address();
    }

    @Override
    public String sql(String script) {
      return database.sql(script);
    }

    @Override
    public String dropKey(String table) {
      return "drop primary key";
    }

    @Override
    public void add(Resource table, List<List<Object>> rows) {
      sql(Literals.sql(table, rows, TYPES, "convert(x'%s' using utf8mb4)", "x'%s'"));
    }
  }

  @Override
  protected SourceFactory factory() {
    return new MysqlSourceFactory();
  }

  @Override
  protected Database newOrigin() {
    return new Mysql(MysqlServer.shared(MysqlServer.Flavour.MYSQL).newDatabase());
  }

  /** MySQL's instants begin after the first of the kit's samples. */
  @Override
  protected Set<ColumnType> types() {
    return EnumSet.complementOf(EnumSet.of(ColumnType.INSTANT));
  }
}
