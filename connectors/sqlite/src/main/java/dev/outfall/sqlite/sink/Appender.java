package dev.outfall.sqlite.sink;

import dev.outfall.api.Batch;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import java.sql.SQLException;
import java.util.List;

/** Inserts batches into one table, many rows to a statement. */
final class Appender implements RowsWriter {
  private final Database database;
  private final BulkStatement insert;

  Appender(Target target) {
    database = target.database();
    List<Encoder> encoders = target.writable();
    // OR FAIL leaves a count that points at the bad row. Triggers, and the type checks of a strict
    // table, leave none, so those tables take one row at a time.
    boolean single = target.table().hasTriggers(database) || target.table().strict();
    int mostRows = single ? 1 : BulkStatement.MOST_ROWS;
    insert = new BulkStatement(database, encoders, mostRows, target.insertInto(encoders), "");
  }

  @Override
  public void write(Batch batch, int[] rows) {
    insert.run(
        batch,
        rows,
        true,
        (statement, parameters, first, count) -> {
          try {
            if (database.driver().executeUpdate(statement, parameters) != count) {
              throw batch.badRow(rows[first], Target.DROPPED);
            }
          } catch (SQLException e) {
            String reason = SqliteErrors.brokenConstraint(e);
            throw batch.badRow(
                rows[first + (count == 1 ? 0 : (int) database.driver().changes())], reason);
          }
        });
  }
}
