package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.TableWriter;
import dev.outfall.jdbc.write.Target;
import dev.outfall.jdbc.write.Target.Pair;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Applies one batch to its table, with LOAD DATA and the server's joined UPDATE and DELETE. */
final class MysqlWriter extends TableWriter<Attribute, StoredTable> {
  private final WriteSession writes;
  private final Place place;
  private final HiddenReferences hidden;
  private final @Nullable Lines lines;

  /**
   * What is known of a table beyond its definition.
   *
   * @param staged whether it still has its staging name, so that nobody else sees it
   * @param seemsFresh whether no key has come twice to it, so that keyed rows are tried as an
   *     append
   */
  record Place(boolean staged, References.Watch keys, AtomicBoolean seemsFresh) {}

  /** Takes the batch as lines, unless it is staged already. */
  MysqlWriter(
      WriteSession writes,
      Target<Attribute, StoredTable> target,
      Place place,
      @Nullable Lines lines) {
    super(writes.sql, target, place.keys);
    this.writes = writes;
    this.place = place;
    this.lines = lines;
    hidden = new HiddenReferences(writes, target, place);
  }

  /** Returns the inside of CREATE TABLE for a table that stages such rows. */
  static String stagingColumns(BatchRows<Attribute> rows) {
    StringJoiner columns = new StringJoiner(", ");
    StagedRows.layout(rows, Attribute::type, Declared.of(Kind.INT))
        .forEach(
            (name, type) -> {
              Declared spelled =
                  type.hidesLabels() ? Declared.of(Kind.TEXT).collated(type.collation()) : type;
              columns.add(
                  name
                      + " "
                      + spelled.sql()
                      + (name.equals(StagedRows.LINE) ? " PRIMARY KEY" : " NULL"));
            });
    return columns.toString();
  }

  /** Returns a value in a form that equals only the very same text, whatever its collation says. */
  static String bytesOf(String value, Declared type) {
    return type.collates() ? "CAST(CONVERT(" + value + " USING utf8mb4) AS BINARY)" : value;
  }

  /** The plain comparison lets an index find the rows. */
  static String same(String a, String b, Declared type, String equals) {
    String plain = a + " " + equals + " " + b;
    return type.collates()
        ? plain + " AND " + bytesOf(a, type) + " " + equals + " " + bytesOf(b, type)
        : plain;
  }

  void move(List<Part> parts) {
    new PartMover(session, target, this).move(parts);
  }

  @Override
  protected boolean writeDirectly(BatchRows<Attribute> rows) {
    Lines all = requireNonNull(lines);
    if (!all.extended) {
      writes.loadAll(table, all.slots(false), all);
      return true;
    }
    Runnable append =
        () ->
            all.send(
                bytes ->
                    writes.load(table, all.slots(false), all, bytes, 0, rows.batch.rowCount()));
    place.seemsFresh.set(place.seemsFresh.get() && attempt(append).isEmpty());
    return place.seemsFresh.get();
  }

  /** Making and dropping a temporary table commits nothing. */
  @Override
  protected StagedRows stage(BatchRows<Attribute> rows) {
    Lines all = requireNonNull(lines);
    session.execute("DROP TEMPORARY TABLE IF EXISTS " + StagedRows.SCRATCH);
    session.execute(
        "CREATE TEMPORARY TABLE %s (%s) ENGINE=InnoDB"
            .formatted(StagedRows.SCRATCH, stagingColumns(rows)));
    writes.loadAll(StagedRows.SCRATCH, all.slots(true), all);
    return rows.in(StagedRows.SCRATCH, 0);
  }

  @Override
  protected String reasonOf(OutfallException fault) {
    return WriteSession.reasonOf(fault);
  }

  @Override
  protected long change(String statement) {
    return writes.change(statement);
  }

  @Override
  protected long remove(String statement) {
    return hidden.delete(statement);
  }

  @Override
  protected void setAll(String column, String value, String where) {
    change(
        "UPDATE %s AS t SET t.%s = %s%s WHERE %s"
            .formatted(table, column, value, sparing(column), where));
  }

  @Override
  protected void delete(StagedRows staged, String where) {
    if (target.policy().softDelete()) {
      change(
          "UPDATE %s SET t.%s = %s%s WHERE %s AND t.%2$s IS NULL"
              .formatted(matched(staged), MARK, now(), sparing(MARK), where));
    } else {
      remove("DELETE t FROM " + matched(staged) + " WHERE " + where);
    }
  }

  @Override
  protected void update(StagedRows staged, List<Pair<Attribute>> columns, String where) {
    hidden.update(
        "UPDATE %s SET %s WHERE %s"
            .formatted(matched(staged), assignments("t.", columns, "s."), where));
  }

  /** Only a DELETE of a single table takes a LIMIT, so each row's values go through variables. */
  @Override
  protected boolean removeTwins(StagedRows staged) {
    String read =
        "SELECT %s INTO %s FROM %s WHERE %s = "
            .formatted(
                each(MysqlWriter::plain, ", "),
                each(pair -> "@v" + pair.index(), ", "),
                staged.table(),
                StagedRows.LINE);
    String equal =
        each(pair -> same(plain(pair), "@v" + pair.index(), pair.column().type(), "<=>"), " AND ");
    // Twins go together, since each DELETE steps over all that its transaction has removed.
    String sets =
        "SELECT min(%s), count(*) FROM %s WHERE %s GROUP BY %s"
            .formatted(
                StagedRows.LINE,
                staged.aliased(),
                StagedRows.range(staged.from(), staged.to(), true),
                each(pair -> exact(pair, pair.sql()), ", "));
    for (List<String> set : session.query(sets, Session::texts)) {
      session.execute(read + set.get(0));
      if (remove("DELETE FROM %s WHERE %s LIMIT %s".formatted(table, equal, set.get(1)))
          != Long.parseLong(set.get(1))) {
        return false;
      }
    }
    return true;
  }

  @Override
  protected String now() {
    Declared mark = target.table().column(WritePolicy.DELETED_AT).orElseThrow().type();
    return "UTC_TIMESTAMP(" + Math.min(6, mark.number(0)) + ")";
  }

  /** The server groups long values by their first bytes alone. */
  @Override
  protected String exact(Pair<Attribute> pair, String value) {
    return switch (pair.column().type().family()) {
      case TEXT, LABELS, BYTES, JSON, OPAQUE -> "SHA2(CAST(" + value + " AS BINARY), 256)";
      default -> value;
    };
  }

  @Override
  protected String sameKey(Pair<Attribute> pair, String stored, String staged) {
    return same(stored, staged, pair.column().type(), "=");
  }

  @Override
  protected String wins(Pair<Attribute> version, String sent, String stored) {
    return "(%s > %s) IS NOT TRUE"
        .formatted(comparable(version, stored), comparable(version, sent));
  }

  @Override
  protected String join() {
    return "STRAIGHT_JOIN";
  }

  /** Returns the assignments, each after a comma, that keep other columns from being stamped. */
  private String sparing(String set) {
    return target.table().columns().stream()
        .filter(column -> column.stampsUpdates() && !column.sql().equals(set))
        .map(column -> ", t." + column.sql() + " = t." + column.sql())
        .collect(joining());
  }

  /** Returns a column in a form that a variable keeps. */
  private static String plain(Pair<Attribute> pair) {
    return switch (pair.column().type().family()) {
      case JSON, OPAQUE -> "CAST(" + pair.sql() + " AS BINARY)";
      case BIT -> "CAST(" + pair.sql() + " AS UNSIGNED)";
      default -> pair.sql();
    };
  }

  /**
   * Text goes by its bytes, as it does when the engine collapses a batch, and a number by value.
   */
  private static String comparable(Pair<Attribute> pair, String value) {
    if (!pair.column().type().collates()) {
      return value;
    }
    return switch (ColumnType.of(pair.field())) {
      case INT16, INT32, INT64, DECIMAL, NUMBER -> "CAST(" + value + " AS DECIMAL(65,25))";
      case FLOAT32, FLOAT64 -> "(" + value + " + 0e0)";
      case TIMESTAMP, INSTANT -> "CAST(REPLACE(" + value + ", 'Z', '') AS DATETIME(6))";
      default -> bytesOf(value, pair.column().type());
    };
  }
}
