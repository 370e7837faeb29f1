package dev.outfall.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import dev.outfall.testkit.SqlDestination;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class ConformanceTest extends SinkConformance {
  private record Database(PostgresServer.Database database) implements SqlDestination {
    @Override
    public void execute(String script) {
      database.sql(script);
    }

    @Override
    public String address() {
      return database.url();
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) {
      // In hexadecimal, no value can be taken for a separator or for NULL.
      String cells =
          columns.stream()
              .map(Field::getName)
              .map("coalesce(encode(convert_to(\"%s\"::text, 'UTF8'), 'hex'), 'null')"::formatted)
              .collect(joining(", "));
      String script =
          """
          select to_regclass('%1$s') is not null as found \\gset
          \\if :found
          select %2$s from %1$s;
          \\endif
          """;
      return database
          .sql(script.formatted(table, cells))
          .lines()
          .map(line -> Stream.of(line.split("\\|", -1)).map(Database::text).toList())
          .toList();
    }

    @Override
    public void close() {
      database.drop();
    }

    private static String text(String cell) {
      return cell.equals("null") ? null : new String(HexFormat.of().parseHex(cell), UTF_8);
    }
  }

  @Override
  protected SinkFactory factory() {
    return new PostgresSinkFactory();
  }

  @Override
  protected Destination newDestination() {
    return new Database(PostgresServer.shared().newDatabase());
  }
}
