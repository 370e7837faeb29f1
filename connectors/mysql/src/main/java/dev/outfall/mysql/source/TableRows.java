package dev.outfall.mysql.source;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.HashSql;
import dev.outfall.jdbc.source.Keys;
import dev.outfall.jdbc.source.Ranges;
import dev.outfall.jdbc.source.Slicing;
import dev.outfall.jdbc.source.SqlTable;
import dev.outfall.jdbc.source.TableCursor;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.MysqlErrors;
import dev.outfall.mysql.client.Wire;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A table's or a query's rows in a snapshot.
 *
 * @param table has all columns, also those that the resource has come to lack
 * @param query the user's own statement. It is sent as it is, which keeps its ORDER BY
 */
public record TableRows(
    Snapshot snapshot,
    ValueForms forms,
    Resource resource,
    Catalog.Table table,
    Optional<UserQuery> query,
    Optional<String> location)
    implements SqlTable {
  private static final int OUT_OF_SORT_MEMORY = 1038;
  private static final long LEAST_SORT_BYTES = 16L << 20;
  // A merge holds a row of each of up to 15 runs, and a value can have 256 MiB.
  private static final long MOST_SORT_BYTES = 4L << 30;

  public static TableRows of(
      Snapshot snapshot, ValueForms forms, Catalog.Table table, List<String> key, String location) {
    Resource resource = forms.resource(table, key);
    return new TableRows(snapshot, forms, resource, table, Optional.empty(), Optional.of(location));
  }

  @Override
  public String from() {
    return query.map(own -> "(" + own.sql() + "\n)").orElseGet(table.listed()::sql) + " AS query";
  }

  @Override
  public boolean computed() {
    return !table.listed().isTable();
  }

  @Override
  public Ranges ranges() {
    return KeyRanges.of(table, snapshot, forms);
  }

  @Override
  public Optional<Slicing> slicing() {
    return query.isPresent() ? Optional.empty() : MysqlSlicing.of(this);
  }

  @Override
  public TableCursor cursor(String column) {
    return new CursorRows(this, MysqlColumn.find(table.columns(), column).orElseThrow());
  }

  @Override
  public TableRows withOnly(Set<String> columns) {
    Resource fewer = resource.withOnly(columns);
    return query.isPresent() || fewer.fields().isEmpty()
        ? this
        : new TableRows(snapshot, forms, fewer, table, query, location);
  }

  /**
   * Dates that the other end has as text are read so here too, since they may be of no calendar.
   */
  @Override
  public TableRows conformTo(List<Field> other) {
    List<Field> fields =
        resource.fields().stream()
            .map(own -> other.stream().anyMatch(field -> isTextOf(field, own)) ? asText(own) : own)
            .toList();
    Resource conformed = new Resource(resource.name(), fields, resource.key());
    return new TableRows(snapshot, forms, conformed, table, query, location);
  }

  /** Only numbers: the server compares text by collation, and has dates that Outfall lacks. */
  @Override
  public boolean compares(String column) {
    Field field = resource.fields().get(resource.indexOf(column));
    return query.isEmpty() && FieldNote.CAPACITY.of(field).orElse("").startsWith("integer:");
  }

  @Override
  public Optional<HashSql> hashing(List<String> key, List<String> names, long seed) {
    return query.isPresent() ? Optional.empty() : Optional.of(RowHash.of(this, key, names, seed));
  }

  @Override
  public Optional<Keys> keys() {
    Set<String> unique = table.unique().values().stream().flatMap(List::stream).collect(toSet());
    return Optional.of(
        query.isPresent() ? Keys.NONE : new Keys(snapshot.references(name()), unique));
  }

  @Override
  public boolean takesLimit() {
    return query.isEmpty();
  }

  @Override
  public void read(String where, RowWriter out) {
    select(
        query.filter(whole -> where.isEmpty()).map(UserQuery::sql).orElseGet(() -> sql("", where)),
        out,
        result -> true);
  }

  /** Returns a SELECT of the resource's columns, and then of some more. */
  String sql(String more, String where) {

    return "SELECT " + Sql.list("query.", columnNames()) + more + " FROM " + from() + where;
  }

  /** Writes the rows that a filter takes. */
  void select(String sql, RowWriter out, Predicate<Result> filter) {
    snapshot.call(
        wire -> {
          Result result = new Result(wire, forms.charsets, sql);
          boolean more = start(wire, result);
          ResultDecoder decoder = new ResultDecoder(result, resource, forms, out);
          for (; more; more = result.next()) {
            if (filter.test(result)) {
              decoder.writeRow();
            }
          }
          return result;
        });
  }

  /**
   * Moves to the first row. MySQL sorts JSON with its rows, and fails if its buffer is too small.
   */
  private static boolean start(Wire wire, Result result) {
    for (long bytes = LEAST_SORT_BYTES; ; bytes *= 4) {
      try {
        return result.run().next();
      } catch (OutfallException e) {
        if (MysqlErrors.number(e) != OUT_OF_SORT_MEMORY || bytes > MOST_SORT_BYTES) {
          throw e;
        }
        wire.execute("SET sort_buffer_size = " + bytes);
      }
    }
  }

  private static Field asText(Field dates) {
    MysqlType type = MysqlType.parse(MysqlType.NOTE.of(dates).orElseThrow());
    return type.field(dates.getName(), dates.isNullable(), true);
  }

  private static boolean isTextOf(Field text, Field own) {
    Optional<String> type = MysqlType.NOTE.of(own);
    return text.getName().equals(own.getName())
        && ColumnType.find(text).equals(Optional.of(ColumnType.TEXT))
        && type.equals(MysqlType.NOTE.of(text))
        && type.map(MysqlType::parse).filter(each -> each.kind().isDate()).isPresent();
  }
}
