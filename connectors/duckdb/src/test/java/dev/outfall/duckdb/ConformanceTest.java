package dev.outfall.duckdb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.Programs;
import dev.outfall.jdbc.Sql;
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
  @TempDir Path folder;

  private record DatabaseFile(Path file) implements SqlDestination {
    @Override
    public void execute(String script) {
      DuckdbCase.sql(file, script);
    }

    @Override
    public String address() {
      return "duckdb:" + file;
    }

    /** A run locks the file, so the command line reads a copy, which another process makes. */
    @Override
    public List<List<String>> read(String table, List<Field> columns) {
      if (!Files.exists(file)) {
        return List.of();
      }
      Path copy = Path.of(file + "-" + UUID.randomUUID());
      // The log comes first, as closing the file moves it there.
      Programs.run(
          "",
          List.of(
              "sh",
              "-c",
              "cp \"$0.wal\" \"$1.wal\" 2>/dev/null; cp \"$0\" \"$1\"",
              file.toString(),
              copy.toString()));
      String cells = columns.stream().map(ConformanceTest::cell).collect(joining(", "));
      try {
        return DuckdbCase.sql(copy, "select " + cells + " from " + table)
            .lines()
            .map(line -> Stream.of(line.split("\\|", -1)).map(ConformanceTest::text).toList())
            .toList();
      } catch (IllegalStateException e) {
        assertThat(e).hasMessageContaining("Table with name " + table + " does not exist");
        return List.of();
      }
    }
  }

  @Override
  protected SinkFactory factory() {
    return new DuckdbSinkFactory();
  }

  @Override
  protected Destination newDestination() {
    return new DatabaseFile(folder.resolve(UUID.randomUUID() + ".duckdb"));
  }

  @Override
  protected boolean opensDuringAnEpoch() {
    return false;
  }

  @Override
  protected boolean peeksDuringAnEpoch() {
    return false;
  }

  private static String cell(Field column) {
    String value = Sql.quote(column.getName());
    String text =
        switch (ColumnType.of(column)) {
          case BINARY -> "'\\x' || hex(" + value + ")";
          case FLOAT32, FLOAT64 ->
              "replace(replace(%s::varchar, 'inf', 'Infinity'), 'nan', 'NaN')".formatted(value);
          case DATE, TIMESTAMP, INSTANT ->
              "regexp_replace(%s::varchar, ' \\(BC\\)(.*)', '\\1 BC')".formatted(value);
          default -> value + "::varchar";
        };
    return "'x' || hex(encode(" + text + "))";
  }

  private static String text(String cell) {
    return cell.startsWith("x")
        ? new String(HexFormat.of().parseHex(cell.substring(1)), UTF_8)
        : null;
  }
}
