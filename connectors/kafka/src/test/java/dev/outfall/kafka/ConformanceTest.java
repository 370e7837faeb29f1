package dev.outfall.kafka;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.JsonFields;
import dev.outfall.fixtures.KafkaServer;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;

class ConformanceTest extends SinkConformance {
  private record Prefixed(String prefix, boolean transactions) implements Destination {
    @Override
    public String address() {
      return KafkaServer.shared().address();
    }

    @Override
    public Map<String, String> options() {
      return Map.of(
          "topic-prefix",
          prefix,
          "transactions",
          "" + transactions,
          "kafka.retry.backoff.ms",
          "20");
    }

    /** Reads as a compacted topic ends up: the last value of each key, and all without one. */
    @Override
    public List<List<String>> read(String table, List<Field> columns) throws IOException {
      Map<Object, String> values = new LinkedHashMap<>();
      for (KafkaServer.Stored record : KafkaServer.shared().read(prefix + table)) {
        values.compute(
            record.key() == null ? new Object() : record.key(), (key, old) -> record.value());
      }
      List<List<String>> rows = new ArrayList<>();
      for (String value : values.values()) {
        rows.add(
            columns.stream().map(Field::getName).map(JsonFields.of(value, columns)::get).toList());
      }
      return rows;
    }
  }

  boolean transactions() {
    return true;
  }

  @Override
  protected SinkFactory factory() {
    return new KafkaFactory();
  }

  @Override
  protected Destination newDestination() {
    return new Prefixed(KafkaServer.shared().newPrefix(), transactions());
  }

  @Override
  protected boolean truncates() {
    return false;
  }
}
