package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.sqlite.client.Database;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.sqlite.core.CoreStatement;

/** A statement around a list of VALUES, which takes many rows of a batch at a time. */
final class BulkStatement {
  // Longer statements are no faster, and take longer to prepare.
  static final int MOST_ROWS = 64;
  private static final int MOST_PARAMETERS = 2_000;

  private final Database database;
  private final Encoder[] encoders;
  private final int rowsPerStatement;
  private final String head;
  private final String tail;
  private final boolean utf8;

  /** Runs the statement for {@code count} of the rows, of which {@code at} is the first's index. */
  @FunctionalInterface
  interface Execution {
    void run(CoreStatement statement, @Nullable Object[] parameters, int at, int count)
        throws SQLException;
  }

  BulkStatement(Database database, List<Encoder> encoders, int mostRows, String head, String tail) {
    this.database = database;
    this.encoders = encoders.toArray(Encoder[]::new);
    this.head = head;
    this.tail = tail;
    utf8 = database.first("PRAGMA encoding").orElse("").equals("UTF-8");
    rowsPerStatement = Math.max(1, Math.min(mostRows, MOST_PARAMETERS / encoders.size()));
  }

  void run(Batch batch, int[] rows, Execution execution) {
    run(batch, rows, false, execution);
  }

  /**
   * @param ahead whether another thread encodes later rows meanwhile. The execution must then leave
   *     the encoders alone
   */
  void run(Batch batch, int[] rows, boolean ahead, Execution execution) {
    int bulk = rows.length - rows.length % rowsPerStatement;
    run(batch, rows, 0, bulk, ahead, execution);
    run(batch, rows, bulk, rows.length, false, execution);
  }

  private void run(Batch batch, int[] rows, int from, int to, boolean ahead, Execution execution) {
    if (from == to) {
      return;
    }
    int step = Math.min(rowsPerStatement, to - from);
    // The plus takes the cast's affinity away, with which SQLite reads a list of rows more slowly.
    String row =
        Stream.of(encoders)
            .map(encoder -> asBytes(encoder) ? "+CAST(? AS TEXT)" : "?")
            .collect(joining(",", "(", ")"));
    String sql = head + " VALUES " + row + ("," + row).repeat(step - 1) + tail;
    database.call(
        connection -> {
          try (PreparedStatement statement = connection.prepareStatement(sql);
              WorkAhead<@Nullable Object[]> parameters =
                  new WorkAhead<>(
                      (to - from) / step, ahead, i -> encode(batch, rows, from + i * step, step))) {
            for (int at = from; at < to; at += step) {
              execution.run((CoreStatement) statement, parameters.next(), at, step);
              database.failIfAWaitTimedOut();
            }
            return to;
          }
        });
  }

  private @Nullable Object[] encode(Batch batch, int[] rows, int at, int count) {
    int width = encoders.length;
    @Nullable Object[] parameters = new Object[count * width];
    // Row by row, so that the values lie in memory in the order in which the writer reads them.
    for (int next = 0, i = at; i < at + count; i++) {
      for (int column = 0; column < width; column++) {
        Encoder encoder = encoders[column];
        parameters[next++] =
            asBytes(encoder) ? encoder.utf8(batch, rows[i]) : encoder.insertable(batch, rows[i]);
      }
    }
    return parameters;
  }

  /** The driver would decode and encode a string, and copy it once more than it does bytes. */
  private boolean asBytes(Encoder encoder) {
    return utf8 && encoder.isPlainText();
  }
}
