package dev.outfall.cli;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import java.io.DataInputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import org.apache.arrow.vector.types.pojo.Field;

/** A source that goes on from an index in a list of changes, and lets an epoch end at random. */
record ChangeLog(List<Change> changes, List<String> key, Random random) implements ResumableSource {
  private static final TableName TABLE = TableName.of("items");
  private static final List<Field> FIELDS =
      List.of(
          ColumnType.INT64.field("id", false),
          ColumnType.TEXT.field("region", false),
          ColumnType.INT64.field("version", true),
          ColumnType.TEXT.field("note", true));

  record Change(Operation operation, long id, String region, long version, String note) {
    String key() {
      return id + "|" + region;
    }

    /** Returns the row as a SQL shell prints it. */
    String line() {
      return key() + "|" + version + "|" + Objects.toString(note, "NULL");
    }

    List<Object> values() {
      return switch (operation) {
        case TRUNCATE -> Arrays.asList(null, null, null, null);
        case DELETE -> Arrays.asList(id, region, null, null);
        default -> Arrays.asList(id, region, version, note);
      };
    }
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    return List.of(from(0));
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    return List.of(from(resume.position(TABLE).map(ChangeLog::index).orElse(0)));
  }

  @Override
  public String describe(VersionedBytes position) {
    return "change " + index(position);
  }

  private SourceTable from(int start) {
    return new SourceTable() {
      @Override
      public Resource resource() {
        return new Resource(TABLE, FIELDS, key);
      }

      @Override
      public List<Part> split() {
        return List.of(new Part("", 0, out -> read(start, out)));
      }
    };
  }

  private void read(int start, RowWriter out) {
    for (int index = start; index < changes.size(); index++) {
      List<Object> values = changes.get(index).values();
      out.begin(changes.get(index).operation());
      for (int column = 0; column < values.size(); column++) {
        out.column(column).put(values.get(column));
      }
      out.end();
      int next = index + 1;
      if (next == changes.size() || random.nextInt(12) == 0) {
        out.advance(VersionedBytes.write(1, bytes -> bytes.writeInt(next)));
      }
    }
  }

  private static int index(VersionedBytes position) {
    return position.read(1, DataInputStream::readInt);
  }
}
