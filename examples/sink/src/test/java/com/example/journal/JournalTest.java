package com.example.journal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.io.TempDir;

class JournalTest extends SinkConformance {
  @TempDir Path folder;

  private record Journal(Path file) implements Destination {
    @Override
    public String address() {
      return "journal:" + file;
    }

    @Override
    public List<List<String>> read(String table, List<Field> columns) throws IOException {
      List<List<String>> rows = new ArrayList<>();
      try (JsonParser in =
          new JsonFactory().createParser(Files.exists(file) ? Files.readString(file) : "")) {
        while (in.nextToken() == JsonToken.START_ARRAY) {
          boolean wanted = table.equals(in.nextTextValue());
          List<String> row = new ArrayList<>();
          while (in.nextToken() != JsonToken.END_ARRAY) {
            row.add(in.getValueAsString());
          }
          if (wanted) {
            rows.add(row);
          }
        }
      }
      return rows;
    }
  }

  @Override
  protected SinkFactory factory() {
    return new JournalFactory();
  }

  @Override
  protected Destination newDestination() {
    return new Journal(folder.resolve(UUID.randomUUID() + ".log"));
  }
}
