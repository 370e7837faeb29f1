package dev.outfall.sqlite;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.fixtures.Literals;
import dev.outfall.testkit.SqlSourceConformance;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.io.TempDir;

/** SQLite's shell writes what the source reads. */
class SourceKitTest extends SqlSourceConformance {
  private static final Map<ColumnType, String> TYPES = Map.of(ColumnType.INT64, "integer");

  @TempDir Path folder;

  private record DatabaseFile(Path file) implements Database {
    @Override
    public String address() {
      return "sqlite:" + file;
    }

    @Override
    public String sql(String script) {
      return SqliteCase.sql(file, script);
    }

    @Override
    public void add(Resource table, List<List<Object>> rows) {
      sql(Literals.sql(table, rows, TYPES, "cast(x'%s' as text)", "x'%s'"));
    }
  }

  @Override
  protected SourceFactory factory() {
    return new SqliteSourceFactory();
  }

  @Override
  protected Database newOrigin() {
    return new DatabaseFile(folder.resolve(UUID.randomUUID() + ".db"));
  }

  @Override
  protected Set<ColumnType> types() {
    return EnumSet.complementOf(
        EnumSet.of(ColumnType.FLOAT32, ColumnType.DECIMAL, ColumnType.NUMBER, ColumnType.JSON));
  }
}
