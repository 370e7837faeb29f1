package dev.outfall.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import dev.outfall.testkit.SqlDestination;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

class ConformanceTest {
  /** It takes no streams by default, so this covers INSERT. */
  @Nested
  class OnMysql extends Kit {
    OnMysql() {
      super(Flavour.MYSQL);
    }
  }

  @Nested
  class OnMariadb extends Kit {
    OnMariadb() {
      super(Flavour.MARIADB);
    }
  }

  @Execution(ExecutionMode.CONCURRENT)
  abstract static class Kit extends SinkConformance {
    private final Flavour flavour;

    Kit(Flavour flavour) {
      this.flavour = flavour;
    }

    @Override
    protected SinkFactory factory() {
      return new MysqlSinkFactory();
    }

    @Override
    protected Destination newDestination() {
      return new Tested(MysqlServer.shared(flavour).newDatabase());
    }
  }

  private record Tested(Database database) implements SqlDestination {
    @Override
    public void execute(String script) {
      database.sql("set sql_mode = concat(@@sql_mode, ',ANSI_QUOTES');" + script);
    }

    @Override
    public String address() {
      return database.address();
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) {
      String cells = columns.stream().map(Tested::cell).collect(joining(", "));
      try {
        return database
            .sql("select " + cells + " from " + table)
            .lines()
            .map(line -> Stream.of(line.split("\t", -1)).map(Tested::text).toList())
            .toList();
      } catch (IllegalStateException e) {
        assertThat(e).hasMessageContaining("ERROR 1146");
        return List.of();
      }
    }

    @Override
    public void close() {
      // MariaDB opens every table when it looks for foreign keys. MySQL is slower to drop than to
      // look.
      if (database.server().flavour() == Flavour.MARIADB) {
        database.server().sql("drop database " + database.name());
      }
    }

    /** In hexadecimal, no value can be taken for a separator or for NULL. */
    private static String cell(Field field) {
      String form =
          switch (ColumnType.of(field)) {
            case BINARY -> "concat('\\\\x', hex(`%s`))";
            case INSTANT -> "concat(`%s`, 'Z')";
            case TIME -> "replace(`%s`, '.000000', '')";
            // As a float it is printed with six digits.
            case FLOAT32 -> "concat(`%s` + 0e0)";
            default -> "concat(`%s`)";
          };
      return "concat('x', hex(" + form.formatted(field.getName()) + "))";
    }

    private static String text(String cell) {
      return cell.equals("NULL")
          ? null
          : new String(HexFormat.of().parseHex(cell.substring(1)), UTF_8);
    }
  }
}
