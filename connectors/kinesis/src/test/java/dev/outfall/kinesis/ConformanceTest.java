package dev.outfall.kinesis;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.JsonFields;
import dev.outfall.fixtures.KinesisServer;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;

class ConformanceTest extends SinkConformance {
  private record Emulated(KinesisServer server, String stream) implements Destination {
    @Override
    public String address() {
      return "kinesis://" + stream;
    }

    @Override
    public Map<String, String> options() {
      return Map.of("endpoint", server.endpoint(), "table-field", "_table");
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) throws IOException {
      List<List<String>> rows = new ArrayList<>();
      for (KinesisServer.Stored record : server.read(stream)) {
        Map<String, String> fields = JsonFields.of(record.text(), columns);
        if (fields.get("_table").equals(table)) {
          rows.add(columns.stream().map(Field::getName).map(fields::get).toList());
        }
      }
      return rows;
    }
  }

  @Override
  protected SinkFactory factory() {
    return new KinesisFactory();
  }

  @Override
  protected Destination newDestination() {
    return new Emulated(KinesisServer.shared(), KinesisServer.shared().newStream(1));
  }
}
