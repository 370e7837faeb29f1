package dev.outfall.engine.transform;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;

/** Turns the rows that {@code --deleted-column} marks into deletes. */
public final class DeleteMarkers {
  private static final Set<String> UNMARKED = Set.of("", "0", "f", "false", "n", "no");

  private DeleteMarkers() {}

  /** Returns each row's operation: a delete if it is marked, else the one that it had. */
  static List<Operation> apply(Column marks, Batch batch) {
    List<Operation> result = new ArrayList<>(marks.size());
    for (int row = 0; row < marks.size(); row++) {

      result.add(isSet(marks, row) ? Operation.DELETE : batch.operation(row));
    }
    return result;
  }

  /** Whether a value is more than NULL, false, zero or empty text. */
  public static boolean isSet(Column marks, int row) {
    if (marks.isNull(row)) {
      return false;
    }
    return switch (marks.type()) {
      case BOOLEAN -> marks.getBoolean(row);
      case INT16, INT32, INT64 -> marks.getLong(row) != 0;
      case FLOAT32, FLOAT64, DECIMAL, NUMBER ->
          !(marks.value(row) instanceof Number number && number.doubleValue() == 0);
      case TEXT, JSON, LIST, STRUCT, MAP ->
          !UNMARKED.contains(marks.getString(row).strip().toLowerCase(Locale.ROOT));
      case BINARY, UUID, DATE, TIME, TIMESTAMP, INSTANT -> true;
    };
  }
}
