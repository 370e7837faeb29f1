package dev.outfall.sqlite.source;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Bound;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorWindow;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.StorageClass;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one poll, of which those are written that the checkpoint does not cover.
 *
 * @param newRows how many lie past the last value that was read
 */
record PolledTable(
    Selected rows, CursorPoll poll, Resource resource, long newRows, WritePolicy policy)
    implements SourceTable {

  @Override
  public List<Part> split() {
    return List.of(new Part("", newRows, this::read));
  }

  @Override
  public OptionalLong estimatedRows() {
    return OptionalLong.of(newRows);
  }

  @Override
  public Optional<String> location() {
    return rows.location();
  }

  @Override
  public boolean typesAreInferred() {
    return true;
  }

  @Override
  public SourceTable writtenUnder(WritePolicy written) {
    return new PolledTable(rows, poll, resource, newRows, written);
  }

  /** It still reads every column. */
  @Override
  public SourceTable narrowedTo(Set<String> columns, List<Bound> bounds) {
    return new PolledTable(rows, poll.narrowedTo(columns), resource, newRows, policy);
  }

  /** An earlier poll saw other values, and may have picked another type. That one is kept. */
  @Override
  public SourceTable conformTo(List<Field> destination) {
    Map<String, Field> existing = new HashMap<>();
    destination.forEach(field -> existing.put(field.getName(), field));
    List<Field> fields = new ArrayList<>(resource.fields());
    @Nullable Decoder[] trials = new Decoder[fields.size()];
    for (int i = 0; i < trials.length; i++) {
      Field earlier = existing.get(fields.get(i).getName());
      if (earlier != null && mayBecome(i, earlier)) {
        fields.set(i, ColumnType.of(earlier).field(earlier.getName(), fields.get(i).isNullable()));
        trials[i] = new Decoder(fields.get(i), Affinity.of(declared(i)));
      }
    }
    if (Stream.of(trials).anyMatch(Objects::nonNull)) {
      Cursor.forEach(
          rows.database,
          rows.sql(),
          row -> {
            for (int i = 0; i < trials.length; i++) {
              Decoder trial = trials[i];
              if (trial != null && !fits(row, i, trial, ColumnType.of(fields.get(i)))) {
                trials[i] = null;
                fields.set(i, resource.fields().get(i));
              }
            }
          });
    }
    Resource conformed = new Resource(resource.name(), fields, resource.key());
    return new PolledTable(rows, poll, conformed, newRows, policy);
  }

  /** Only a type that a survey falls back on can be an earlier choice. */
  private boolean mayBecome(int column, Field earlier) {
    return ColumnType.find(earlier)
        .filter(type -> type != ColumnType.of(resource.fields().get(column)))
        .filter(ColumnSurvey.FALLBACKS::contains)
        .isPresent();
  }

  private String declared(int column) {
    return rows.table.columns().get(column).declared();
  }

  private boolean fits(Cursor row, int column, Decoder trial, ColumnType type) throws SQLException {
    row.load(column);
    // A column that once mixed numbers and text has its numbers as text. Booleans were never that.
    boolean spelled =
        type == ColumnType.TEXT
            && row.kind != StorageClass.BLOB
            && ColumnSurvey.FALLBACKS.contains(ColumnType.of(resource.fields().get(column)));
    return row.kind == StorageClass.NULL || spelled || trial.accepts(row);
  }

  private void read(RowWriter out) {
    CursorWindow window = new CursorWindow(poll, policy, out);
    RowDecoder decoder = new RowDecoder(resource, rows.table);
    int[] hashed = poll.hashedColumns(policy).stream().mapToInt(resource::indexOf).toArray();
    int cursor = resource.indexOf(poll.cursor());
    int width = resource.fields().size();
    synchronized (rows.database) {
      Cursor.forEach(
          rows.database,
          rows.sql(),
          row -> {
            row.load(width);
            long rank = row.integer;
            row.load(width + 1);
            boolean pastLast = row.integer == 1;
            row.load(cursor);
            String value = CursorValues.of(row);
            if (window.accept(rank, value, pastLast, RowHash.of(row, hashed))) {
              decoder.write(row, out);
            }
          });
    }
    window.finish();
  }
}
