package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import dev.outfall.sqlite.client.Times;
import dev.outfall.sqlite.client.UniqueKey;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.sqlite.core.CoreStatement;

/** Upserts and deletes the rows of batches by their key, many rows to a statement. */
final class KeyedWriter implements RowsWriter {
  private static final String DELETED_AT = Sql.quote(WritePolicy.DELETED_AT);
  private static final String KEPT = "a trigger keeps the row from being removed";

  private final Target target;
  private final Database database;
  private final WritePolicy policy;
  private final Versions versions;
  private final UniqueKey key;
  private final boolean triggers;
  private final List<Encoder> deciding;
  private final String doomedHead;
  private final String doomedTail;
  private final @Nullable Upsert upsert;

  private record Upsert(BulkStatement whole, KeptValues kept, String head, String tail) {}

  KeyedWriter(Target target, WritePolicy policy, Versions versions) {
    this.target = target;
    this.policy = policy;
    this.versions = versions;
    database = target.database();
    key = UniqueKey.require(database, target.table(), target.columns(policy.key()));
    triggers = target.table().hasTriggers(database);
    deciding = new ArrayList<>(target.encoders(policy.key()));
    policy.versionColumn().ifPresent(name -> deciding.addAll(target.encoders(List.of(name))));
    List<String> identity = target.table().rowIdentity(database).orElse(key.columns());
    doomedHead =
        "(%s) IN (SELECT %s FROM (".formatted(Sql.list(identity), Sql.list("stored.", identity));
    doomedTail =
        ") AS sent CROSS JOIN %s AS stored WHERE %s AND %s%s)"
            .formatted(
                target.name(),
                IntStream.range(0, key.columns().size())
                    .mapToObj(this::sameKey)
                    .collect(joining(" AND ")),
                wins(column -> "sent.column" + deciding.size()),
                policy.softDelete() ? " AND stored." + DELETED_AT + " IS NULL" : "");
    upsert = policy.mode() == WriteMode.DELETE ? null : upsert();
  }

  @Override
  public int[] order(Batch batch) {
    return RowsWriter.truncateThen(batch, row -> policy.deletes(batch, row));
  }

  @Override
  public void write(Batch batch, int[] all) {
    boolean truncates = all.length > 0 && batch.operation(all[0]) == Operation.TRUNCATE;
    if (truncates) {
      truncate();
    }
    Map<BitSet, List<Integer>> lacking = upsert == null ? Map.of() : upsert.kept().setAside(batch);
    // Deletes come first, since they may free a unique value that another row takes.
    int[] deleted = rows(batch, all, truncates, true);
    if (deleted.length > 0) {
      write(doomed(removal()), batch, deleted, false);
      if (triggers) {
        refuseSurvivors(batch, deleted);
      }
    }
    if (upsert != null) {
      BitSet partial = new BitSet();
      lacking.values().forEach(rows -> rows.forEach(partial::set));
      lacking.forEach(
          (unsent, rows) -> upsert.kept().write(batch, unsent, rows, upsert.head(), upsert.tail()));
      int[] whole =
          IntStream.of(rows(batch, all, truncates, false))
              .filter(row -> !partial.get(row))
              .toArray();
      write(upsert.whole(), batch, whole, triggers);
    }
  }

  private int[] rows(Batch batch, int[] all, boolean truncates, boolean deleted) {
    return IntStream.of(all)
        .skip(truncates ? 1 : 0)
        .filter(row -> policy.deletes(batch, row) == deleted)
        .toArray();
  }

  private Upsert upsert() {
    List<Encoder> encoders = target.writable();
    List<String> changes = new ArrayList<>();
    for (Encoder encoder : encoders) {
      int inKey = key.columns().indexOf(encoder.name());
      if (inKey < 0 || !key.isExact(inKey)) {
        changes.add(assignment(encoder));
      }
    }
    if (policy.softDelete()) {
      changes.add(DELETED_AT + " = NULL");
    }
    String wins = changes.isEmpty() ? "0" : wins(column -> "excluded." + column);
    String tail =
        " ON CONFLICT (%s) DO UPDATE SET %s WHERE %s"
            .formatted(
                Sql.list(key.columns()),
                changes.isEmpty() ? assignment(encoders.get(0)) : String.join(", ", changes),
                triggers ? Versions.countingLosers(wins) : wins);
    String head = target.insertInto(encoders);
    return new Upsert(
        new BulkStatement(database, encoders, BulkStatement.MOST_ROWS, head, tail),
        new KeptValues(target, key, target.encoders(policy.key()), encoders),
        head,
        tail);
  }

  private static String assignment(Encoder encoder) {
    return Sql.quote(encoder.name()) + " = excluded." + Sql.quote(encoder.name());
  }

  private String sameKey(int i) {
    return "stored.%s = sent.column%s%s"
        .formatted(Sql.quote(key.columns().get(i)), i + 1, key.collate(i));
  }

  /** Returns the condition under which a row prevails over the stored one. */
  private String wins(UnaryOperator<String> sent) {
    if (policy.versionColumn().isEmpty()) {
      return "1";
    }
    String column = Sql.quote(deciding.get(deciding.size() - 1).name());
    ColumnType type = ColumnType.of(target.field(policy.versionColumn().get()));
    return Versions.wins(type, sent.apply(column), "stored." + column);
  }

  /** Returns a statement, up to its WHERE, that removes rows or marks them. */
  private String removal() {
    if (!policy.softDelete()) {
      return "DELETE FROM " + target.name();
    }
    long now = ChronoUnit.MICROS.between(Instant.EPOCH, target.context().clock().instant());
    return "UPDATE %s SET %s = '%s'"
        .formatted(target.name(), DELETED_AT, Times.format(ColumnType.INSTANT, now));
  }

  /** Completes a statement with the WHERE that picks the rows which a batch deletes. */
  private BulkStatement doomed(String statement) {
    return new BulkStatement(
        database,
        deciding,
        BulkStatement.MOST_ROWS,
        statement + " WHERE " + doomedHead,
        doomedTail);
  }

  private void truncate() {
    String live = policy.softDelete() ? " WHERE " + DELETED_AT + " IS NULL" : "";
    database.execute(removal() + live);
    database.failIfAWaitTimedOut();
    if (triggers && database.countRows(target.name() + live) > 0) {
      throw Tables.keptByTrigger();
    }
  }

  private void refuseSurvivors(Batch batch, int[] rows) {
    doomed("SELECT 1 FROM " + target.name())
        .run(
            batch,
            rows,
            (statement, parameters, at, count) -> {
              if (database.driver().execute(statement, parameters)) {
                for (int i = at; count > 1 && i < at + count; i++) {
                  refuseSurvivors(batch, new int[] {rows[i]});
                }
                throw batch.badRow(rows[at], KEPT);
              }
            });
  }

  /** Runs an upsert, and undoes it if a trigger has dropped one of its rows. */
  private boolean storesAll(CoreStatement statement, @Nullable Object[] parameters, int count)
      throws SQLException {
    database.execute("SAVEPOINT counted");
    boolean all =
        database.driver().executeUpdate(statement, parameters) + versions.takeLosers() == count;
    database.execute(all ? "RELEASE counted" : "ROLLBACK TO counted");
    return all;
  }

  private void write(BulkStatement bulk, Batch batch, int[] rows, boolean counted) {
    bulk.run(
        batch,
        rows,
        (statement, parameters, at, count) -> {
          String reason;
          try {
            if (!counted) {
              database.driver().executeUpdate(statement, parameters);
              return;
            } else if (storesAll(statement, parameters, count)) {
              return;
            }
            reason = Target.DROPPED;
          } catch (SQLException e) {
            Optional<String> unreadable = versions.takeUnreadable();
            reason =
                unreadable.isEmpty()
                    ? SqliteErrors.brokenConstraint(e)
                    : "the stored \"%s\", %s, cannot be compared with the row's version"
                        .formatted(policy.versionColumn().orElseThrow(), unreadable.get());
          }
          // The rows are undone afterwards; this only finds the row. A trigger may have ended the
          // transaction,
          // and the savepoint then keeps these statements from committing by themselves.
          database.execute("SAVEPOINT search");
          versions.takeLosers();
          for (int i = at; count > 1 && i < at + count; i++) {
            write(bulk, batch, new int[] {rows[i]}, counted);
          }
          throw batch.badRow(rows[at], reason);
        });
  }
}
