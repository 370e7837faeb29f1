package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.sqlite.client.Database;
import java.sql.PreparedStatement;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.sqlite.core.CoreStatement;

/** A statement around a list of VALUES, which takes many rows of a batch at a time. */
final class BulkStatement {
  static final String DROPPED = "a trigger dropped the row instead of storing it";

  // Longer statements are no faster, and take longer to prepare.
  private static final int MOST_ROWS = 64;
  private static final int MOST_PARAMETERS = 2_000;

  private final Database database;
  private final Value[] values;
  private final String row;
  private final int rowsPerStatement;
  private final String head;
  private final String tail;
  private final boolean single;
  private int firstOfStatement;

  /** Gives one value of a row. It may be asked on another thread. */
  @FunctionalInterface
  interface Value {
    @Nullable Object of(Batch batch, int row);
  }

  /** A value, and the SQL around its parameter. */
  record Cell(String sql, Value value) {
    /**
     * The driver would decode and encode a string, and copy it once more than it does bytes. The
     * plus takes the cast's affinity away, with which SQLite reads a list of rows more slowly.
     */
    static Cell of(Encoder encoder, boolean utf8) {
      return utf8 && encoder.isPlainText()
          ? new Cell("+CAST(? AS TEXT)", encoder::utf8)
          : new Cell("?", encoder::insertable);
    }
  }

  /** With {@code single}, each statement takes one row, and must store it. */
  BulkStatement(Database database, List<Cell> cells, String head, String tail, boolean single) {
    this.single = single;
    this.database = database;
    this.head = head;
    this.tail = tail;
    values = cells.stream().map(Cell::value).toArray(Value[]::new);
    row = cells.stream().map(Cell::sql).collect(joining(",", "(", ")"));
    rowsPerStatement =
        single ? 1 : Math.max(1, Math.min(MOST_ROWS, MOST_PARAMETERS / cells.size()));
  }

  void run(Batch batch, int[] rows) {
    int bulk = rows.length - rows.length % rowsPerStatement;
    run(batch, rows, 0, bulk);
    run(batch, rows, bulk, rows.length);
  }

  /** Returns the row at which an INSERT OR FAIL of consecutive rows has just stopped. */
  int failedRow() {
    return firstOfStatement
        + (single ? 0 : database.call(connection -> (int) database.driver().changes()));
  }

  private void run(Batch batch, int[] rows, int from, int to) {
    if (from == to) {
      return;
    }
    int step = Math.min(rowsPerStatement, to - from);
    String sql = head + " VALUES " + row + ("," + row).repeat(step - 1) + tail;
    database.call(
        connection -> {
          try (PreparedStatement statement = connection.prepareStatement(sql);
              WorkAhead<@Nullable Object[]> parameters =
                  new WorkAhead<>(
                      (to - from) / step, true, i -> encode(batch, rows, from + i * step, step))) {
            for (int at = from; at < to; at += step) {
              firstOfStatement = rows[at];
              long stored =
                  database.driver().executeUpdate((CoreStatement) statement, parameters.next());
              if (single && stored != 1) {
                throw batch.badRow(rows[at], DROPPED);
              }
              database.failIfAWaitTimedOut();
            }
            return to;
          }
        });
  }

  private @Nullable Object[] encode(Batch batch, int[] rows, int at, int count) {
    @Nullable Object[] parameters = new Object[count * values.length];
    // Row by row, so that the values lie in memory in the order in which the writer reads them.
    for (int next = 0, i = at; i < at + count; i++) {
      for (Value value : values) {
        parameters[next++] = value.of(batch, rows[i]);
      }
    }
    return parameters;
  }
}
