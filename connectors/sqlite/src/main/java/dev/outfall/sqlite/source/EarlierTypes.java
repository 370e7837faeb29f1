package dev.outfall.sqlite.source;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.StorageClass;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** An earlier poll saw other values, and may have picked another type. That one is kept. */
record EarlierTypes(Selected rows, Resource resource) {
  /** Returns the resource with those of the destination's types that hold these rows too. */
  Resource of(List<Field> destination) {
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
      rows.forEach(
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
    return new Resource(resource.name(), fields, resource.key());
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
}
