package dev.outfall.sqlite.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.TableWriter;
import dev.outfall.jdbc.write.Target;
import dev.outfall.jdbc.write.Target.Pair;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.Times;
import dev.outfall.sqlite.sink.SqliteTable.Attribute;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;
import org.sqlite.SQLiteErrorCode;

/** Writes batches to one table. Whole rows go in directly, many to a statement. */
final class SqliteWriter extends TableWriter<Attribute, SqliteTable> {
  private final Database database;
  private final Versions versions;
  private final SinkContext context;
  private final Map<Pair<Attribute>, Encoder> encoders = new LinkedHashMap<>();
  private final UniqueKey key;
  private final boolean triggers;
  private final String insertInto;

  SqliteWriter(
      Database database,
      Target<Attribute, SqliteTable> target,
      References.Watch keys,
      Versions versions,
      SinkContext context) {
    super(database, target, keys);
    this.database = database;
    this.versions = versions;
    this.context = context;
    StoredTable stored = target.table().stored();
    for (Pair<Attribute> pair : target.pairs()) {
      Attribute column = pair.column();
      Consumer<String> warn =
          what ->
              context.warn("Column \"%s\" of %s %s".formatted(column.name(), stored.name(), what));
      encoders.put(
          pair, new Encoder(pair.index(), pair.field(), column.stored(), column.rowId(), warn));
    }
    key = UniqueKey.on(database, stored, Target.names(target.key()));
    triggers = target.table().hasTriggers();
    // OR FAIL overrides the table's own ON CONFLICT, and needs no statement journal. It would
    // override a trigger's clauses too, so it is left out where it can be.
    String sql = "SELECT 1 FROM main.sqlite_schema WHERE name = ? AND sql LIKE '%ON%CONFLICT%'";
    boolean orFail = !triggers || database.first(sql, stored.name()).isPresent();
    insertInto =
        "INSERT %sINTO %s AS t (%s)".formatted(orFail ? "OR FAIL " : "", table, target.columns(""));
  }

  @Override
  protected boolean writeDirectly(BatchRows<Attribute> rows) {
    boolean upserts = !target.key().isEmpty();
    if (triggers && upserts) {
      return false;
    }
    // OR FAIL leaves a count that points at a bad row. Triggers and a strict table's checks do not.
    boolean single = triggers || (target.table().stored().strict() && !upserts);
    boolean utf8 = database.first("PRAGMA encoding").orElse("").equals("UTF-8");
    BulkStatement bulk =
        new BulkStatement(
            database,
            encoders.values().stream()
                .map(encoder -> BulkStatement.Cell.of(encoder, utf8))
                .toList(),
            insertInto,
            upserts ? onConflict() : "",
            single);
    Range write = (from, to) -> bulk.run(rows.batch, rows.live(from, to).toArray());
    if (rows.toleratesBadRows() || upserts) {
      sift(rows, write);
      return true;
    }
    try {
      write.write(0, rows.batch.rowCount());
    } catch (OutfallException e) {
      throw breaksConstraint(e) ? rows.batch.badRow(bulk.failedRow(), e.reason()) : e;
    }
    return true;
  }

  @Override
  protected StagedRows stage(BatchRows<Attribute> rows) {
    StringJoiner columns = new StringJoiner(", ");
    StagedRows.layout(rows, column -> Affinity.of(column.stored().declared()), Affinity.NUMERIC)
        .forEach(
            (name, type) ->
                columns.add(
                    name
                        + " "
                        + (name.equals(StagedRows.LINE)
                            ? "INTEGER PRIMARY KEY"
                            : type == Affinity.NONE ? "" : type)));
    database.execute("DROP TABLE IF EXISTS temp." + StagedRows.SCRATCH);
    database.execute("CREATE TEMP TABLE " + StagedRows.SCRATCH + " (" + columns + ")");
    List<BulkStatement.Value> values = new ArrayList<>();
    encoders.forEach(
        (pair, encoder) ->
            values.add(
                (batch, row) ->
                    rows.lacks(pair, row)
                        ? null
                        : rows.deletes(row)
                            ? encoder.encode(batch, row)
                            : encoder.insertable(batch, row)));
    values.add((batch, row) -> row);
    values.add((batch, row) -> rows.deletes(row) ? 1 : 0);
    rows.unsent.forEach(pair -> values.add((batch, row) -> rows.lacks(pair, row) ? 1 : 0));
    for (int i = 0; !rows.unsent.isEmpty() && i < target.key().size(); i++) {
      int part = i;
      Encoder encoder = requireNonNull(encoders.get(target.key().get(i)));
      values.add((batch, row) -> encoder.encode(batch, rows.formerKey(part, row), row));
    }
    BulkStatement load =
        new BulkStatement(
            database,
            values.stream().map(value -> new BulkStatement.Cell("?", value)).toList(),
            "INSERT INTO " + StagedRows.SCRATCH,
            "",
            false);
    sift(rows, (from, to) -> load.run(rows.batch, rows.live(from, to).toArray()));
    return rows.in(StagedRows.SCRATCH, 0);
  }

  @Override
  protected Optional<OutfallException> attempt(Runnable work) {
    return super.attempt(
        () -> {
          try {
            work.run();
          } catch (OutfallException e) {
            Optional<String> unreadable = versions.takeUnreadable();
            if (unreadable.isPresent()) {
              throw badRow(
                  "the stored \"%s\", %s, cannot be compared with the row's version"
                      .formatted(target.policy().versionColumn().orElseThrow(), unreadable.get()));
            }
            throw breaksConstraint(e) ? badRow(e.reason()) : e;
          }
        });
  }

  @Override
  protected long change(String statement) {
    long changed = database.update(statement);
    database.failIfAWaitTimedOut();
    return changed;
  }

  @Override
  protected void insert(StagedRows staged, String range) {
    insert(staged, range, "", 0);
  }

  @Override
  protected void upsert(StagedRows staged, String range) {
    long losers = triggers ? count(matched(staged), range + " AND NOT " + prevails("s.")) : 0;
    insert(staged, range, onConflict(), losers);
  }

  @Override
  protected void delete(StagedRows staged, String where) {
    super.delete(staged, where);
    String live = target.policy().softDelete() ? " AND t." + MARK + " IS NULL" : "";
    if (triggers && count(matched(staged), where + live) > 0) {
      throw badRow("a trigger keeps the row from being removed");
    }
  }

  @Override
  protected void truncate(boolean softly) {
    super.truncate(softly);
    if (triggers && count(table, softly ? MARK + " IS NULL" : "TRUE") > 0) {
      throw new OutfallException(ErrorCode.CONFLICT, "a trigger keeps its rows from being removed")
          .hint("Drop that trigger, or use --write append.");
    }
  }

  /** Without the index, each delete would read the whole table. */
  @Override
  protected boolean removeTwins(StagedRows staged) {
    String name = target.table().stored().name();
    database.execute(
        "CREATE INDEX IF NOT EXISTS main.%s ON %s (%s)"
            .formatted(
                Sql.quote("_outfall_rows_" + name),
                Sql.quote(name),
                each(pair -> exact(pair, pair.sql()), ", ")));
    return super.removeTwins(staged);
  }

  @Override
  protected List<String> identity() {
    return target
        .table()
        .stored()
        .rowIdentity(database)
        .or(() -> Optional.of(Target.names(target.key())).filter(names -> !names.isEmpty()))
        .orElseThrow(
            () -> new OutfallException(ErrorCode.UNSUPPORTED, "its columns hide its row id"));
  }

  @Override
  protected String now() {
    long now = ChronoUnit.MICROS.between(Instant.EPOCH, context.clock().instant());
    return Sql.literal(Times.format(ColumnType.INSTANT, now));
  }

  @Override
  protected String exact(Pair<Attribute> pair, String value) {
    return value + " COLLATE BINARY";
  }

  /** Keys are compared as their index does, so that it is used. */
  @Override
  protected String sameKey(Pair<Attribute> pair, String stored, String staged) {
    return stored + " = " + staged + key.collate(pair.column().name());
  }

  @Override
  protected String wins(Pair<Attribute> version, String sent, String stored) {
    return Versions.wins(ColumnType.of(version.field()), sent, stored);
  }

  @Override
  protected String join() {
    return "CROSS JOIN";
  }

  /** Takes how many of the rows are meant to change nothing. */
  private void insert(StagedRows staged, String range, String tail, long losers) {
    long stored =
        change(
            "%s SELECT %s FROM %s WHERE %s ORDER BY s.%s%s"
                .formatted(
                    insertInto,
                    target.columns("s."),
                    staged.aliased(),
                    range,
                    StagedRows.LINE,
                    tail));
    if (triggers && stored + losers != count(staged.aliased(), range)) {
      throw badRow(BulkStatement.DROPPED);
    }
  }

  private String onConflict() {
    String set = assignments("", changing().isEmpty() ? target.key() : changing(), "excluded.");
    return " ON CONFLICT (%s) DO UPDATE SET %s WHERE %s"
        .formatted(Sql.list(Target.names(target.key())), set, prevails("excluded."));
  }

  private String prevails(String sent) {
    return changing().isEmpty() && !target.policy().softDelete() ? "FALSE" : notOlder(sent);
  }

  /** A key that is equal under its collation may still be spelled anew. */
  private List<Pair<Attribute>> changing() {
    return target.pairs().stream()
        .filter(pair -> !target.key().contains(pair) || !key.isExact(pair.column().name()))
        .toList();
  }

  private static boolean breaksConstraint(OutfallException error) {
    return error.getCause() instanceof SQLException cause
        && SqliteErrors.code(cause) == SQLiteErrorCode.SQLITE_CONSTRAINT;
  }

  private static OutfallException badRow(String reason) {
    return new OutfallException(ErrorCode.BAD_ROW, reason);
  }
}
