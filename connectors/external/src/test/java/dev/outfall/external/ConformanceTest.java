package dev.outfall.external;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.JsonFields;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;

class ConformanceTest extends SinkConformance {
  private record InMemory(MemoryWriter.Store store) implements Destination {
    @Override
    public String address() {
      return "external:" + MemoryWriter.class.getName();
    }

    @Override
    public Map<String, String> options() {
      Map<String, String> options = new HashMap<>(store.options());
      options.put(ExternalFactory.REGIONS.name(), "east,west");
      options.put(ExternalFactory.BATCH_SIZE.name(), "7");
      return options;
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) throws IOException {
      List<List<String>> rows = new ArrayList<>();
      for (Map.Entry<byte[], byte[]> record : store.state(table, "west")) {
        rows.add(
            columns.stream()
                .map(Field::getName)
                .map(JsonFields.of(new String(record.getValue(), UTF_8), columns)::get)
                .toList());
      }
      assertThat(store.state(table, "east")).hasSameSizeAs(rows);
      return rows;
    }
  }

  @Override
  protected SinkFactory factory() {
    return new ExternalFactory();
  }

  @Override
  protected Destination newDestination() {
    return new InMemory(new MemoryWriter.Store());
  }
}
