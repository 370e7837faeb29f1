package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Diverged;
import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Database;
import java.sql.PreparedStatement;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.sqlite.core.CoreStatement;

/** Merges changes into a table without a key: a delete removes one of a row's twins. */
final class KeylessWriter implements RowsWriter {
  private final Target target;
  private final Database database;
  private final Appender appender;
  private final List<Encoder> encoders;
  private final String index;
  private final String delete;

  KeylessWriter(Target target) {
    this.target = target;
    database = target.database();
    appender = new Appender(target);
    encoders = target.writable();
    List<String> exact =
        encoders.stream().map(encoder -> Sql.quote(encoder.name()) + " COLLATE BINARY").toList();
    // Without it each delete would read the whole table.
    index =
        "CREATE INDEX IF NOT EXISTS main.%s ON %s (%s)"
            .formatted(
                Sql.quote("_outfall_rows_" + target.table().name()),
                Sql.quote(target.table().name()),
                String.join(", ", exact));
    String identity =
        Sql.list(
            target
                .table()
                .rowIdentity(database)
                .orElseThrow(
                    () ->
                        new OutfallException(
                            ErrorCode.UNSUPPORTED, "its columns hide its row id")));
    delete =
        "DELETE FROM %1$s WHERE (%2$s) = (SELECT %2$s FROM %1$s WHERE %3$s LIMIT 1)"
            .formatted(
                target.name(),
                identity,
                exact.stream().map(column -> column + " IS ?").collect(joining(" AND ")));
  }

  @Override
  public int[] order(Batch batch) {
    return RowsWriter.truncateThen(batch, row -> batch.operation(row) != Operation.DELETE);
  }

  @Override
  public void write(Batch batch, int[] all) {
    int from = 0;
    if (batch.operation(all[0]) == Operation.TRUNCATE) {
      database.execute("DELETE FROM " + target.name());
      from = 1;
    }
    int[] rows = Arrays.copyOfRange(all, from, all.length);
    // A row is inserted before it is deleted, and twins are alike, so all inserts may come first.
    appender.write(
        batch, IntStream.of(rows).filter(r -> batch.operation(r) != Operation.DELETE).toArray());
    int[] deleted =
        IntStream.of(rows).filter(r -> batch.operation(r) == Operation.DELETE).toArray();
    if (deleted.length > 0) {
      database.execute(index);
      database.call(
          connection -> {
            try (PreparedStatement statement = connection.prepareStatement(delete)) {
              for (int row : deleted) {
                Object[] values = encoders.stream().map(e -> e.encode(batch, row)).toArray();
                if (database.driver().executeUpdate((CoreStatement) statement, values) != 1) {
                  throw Diverged.noRowToDelete();
                }
              }
            }
            return deleted;
          });
    }
    database.failIfAWaitTimedOut();
  }
}
