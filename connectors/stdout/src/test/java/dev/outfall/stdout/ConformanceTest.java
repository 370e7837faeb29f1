package dev.outfall.stdout;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.fixtures.JsonFields;
import dev.outfall.formats.JsonLines;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.types.pojo.Field;

/** The real sink and encoder, with a buffer in place of the stream that Maven also writes to. */
class ConformanceTest extends SinkConformance {
  private static final String TABLE_FIELD = "_table";
  private static final Map<String, ByteArrayOutputStream> STREAMS = new ConcurrentHashMap<>();

  private record Redirected(String name, String help, String example) implements SinkFactory {
    @Override
    public Sink create(Address address, Options options) {
      return new StdoutSink(
          STREAMS.get(address.text()),
          resource -> new JsonLines(resource, Optional.of(TABLE_FIELD)));
    }
  }

  private record Lines(String address) implements Destination {
    @Override
    public List<List<String>> read(String table, List<Field> columns) throws IOException {
      List<List<String>> rows = new ArrayList<>();
      for (String line : STREAMS.get(address).toString(UTF_8).lines().toList()) {
        Map<String, String> fields = JsonFields.of(line, columns);
        if (table.equals(fields.get(TABLE_FIELD))) {
          rows.add(columns.stream().map(column -> fields.get(column.getName())).toList());
        }
      }
      return rows;
    }

    @Override
    public void close() {
      STREAMS.remove(address);
    }
  }

  @Override
  protected SinkFactory factory() {
    return new Redirected("stdout", "Writes to a buffer.", "-");
  }

  @Override
  protected Destination newDestination() {
    String address = UUID.randomUUID().toString();
    STREAMS.put(address, new ByteArrayOutputStream());
    return new Lines(address);
  }
}
