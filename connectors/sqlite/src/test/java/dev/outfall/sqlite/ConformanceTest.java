package dev.outfall.sqlite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import dev.outfall.testkit.SqlDestination;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.io.TempDir;

class ConformanceTest extends SinkConformance {
  // Each value is its storage class and its bytes, so that the shell rounds and cuts nothing.
  private static final String CELL =
      "typeof(\"%1$s\") || ':' || hex(iif(typeof(\"%1$s\") = 'real', ieee754_to_blob(\"%1$s\"), \"%1$s\"))";

  @TempDir Path folder;

  private record DatabaseFile(Path file) implements SqlDestination {
    @Override
    public void execute(String script) {
      SqliteCase.sql(file, script);
    }

    @Override
    public String address() {
      return "sqlite:" + file;
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) {
      String exists = "SELECT 1 FROM sqlite_schema WHERE name = '" + table + "'";
      if (!Files.exists(file) || SqliteCase.sql(file, exists).isEmpty()) {
        return List.of();
      }
      // Without the table's name, a missing column would be read as a string.
      String cells =
          columns.stream()
              .map(column -> CELL.formatted(table + "\".\"" + column.getName()))
              .collect(joining(", "));
      return SqliteCase.sql(file, "SELECT " + cells + " FROM " + table)
          .lines()
          .map(line -> Stream.of(line.split("\\|", -1)).map(ConformanceTest::text).toList())
          .toList();
    }
  }

  @Override
  protected SinkFactory factory() {
    return new SqliteSinkFactory();
  }

  @Override
  protected Destination newDestination() {
    return new DatabaseFile(folder.resolve(UUID.randomUUID() + ".db"));
  }

  @Override
  protected boolean opensDuringAnEpoch() {
    return false;
  }

  private static String text(String cell) {
    String hex = cell.substring(cell.indexOf(':') + 1);
    return switch (cell.substring(0, cell.indexOf(':'))) {
      case "null" -> null;
      case "real" -> Double.toString(Double.longBitsToDouble(HexFormat.fromHexDigitsToLong(hex)));
      case "blob" -> "\\x" + hex;
      default -> new String(HexFormat.of().parseHex(hex), UTF_8);
    };
  }
}
