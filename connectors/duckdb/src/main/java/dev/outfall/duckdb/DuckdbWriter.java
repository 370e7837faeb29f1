package dev.outfall.duckdb;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Special;
import dev.outfall.api.internal.Nesting;
import dev.outfall.duckdb.DuckdbTable.Attribute;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.Screening;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.TableWriter;
import dev.outfall.jdbc.write.Target;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Writes batches to one table. Any error ends DuckDB's transaction, so bad rows are found first.
 */
final class DuckdbWriter extends TableWriter<Attribute, DuckdbTable> {
  private static final String STAGED = "temp.main." + StagedRows.SCRATCH;

  private final BufferAllocator allocator;
  private final Appends appends;
  private final List<ForeignKey> parents;

  DuckdbWriter(
      Session session,
      Target<Attribute, DuckdbTable> target,
      BufferAllocator allocator,
      Appends appends,
      List<ForeignKey> parents) {
    super(session, target, References.Watch.NONE);
    this.allocator = allocator;
    this.appends = appends;
    this.parents = parents;
  }

  @Override
  protected boolean writeDirectly(BatchRows<Attribute> rows) {
    boolean constrained =
        !(parents.isEmpty()
            && target.table().checks().isEmpty()
            && target.table().uniqueKeys().isEmpty());
    if (!target.key().isEmpty()
        || (constrained && rows.toleratesBadRows())
        || target.pairs().stream().anyMatch(DuckdbWriter::mayChange)) {
      return false;
    }
    rejectUnfit(rows);
    if (rows.live(0, rows.batch.rowCount()).count() < rows.batch.rowCount()) {
      return false;
    }
    String insert =
        "INSERT INTO %s (%s) SELECT %s FROM %s"
            .formatted(
                table,
                target.columns(""),
                each(pair -> stored(pair, "c" + pair.index()), ", "),
                ArrowRows.VIEW);
    appends.add(target.resource().name(), insert, rows.batch.columns());
    return true;
  }

  @Override
  protected StagedRows stage(BatchRows<Attribute> rows) {
    appends.flush();
    rejectUnfit(rows);
    List<Column> columns = new ArrayList<>(rows.batch.columns());
    List<Column> made = new ArrayList<>();
    ArrowRows arrow = new ArrowRows(allocator);
    BiFunction<Field, ObjIntConsumer<ColumnBuilder>, String> more =
        (field, value) -> {
          made.add(arrow.build(field, rows.batch.rowCount(), value));
          return "c" + (columns.size() + made.size() - 1);
        };
    Function<IntUnaryOperator, String> number =
        value ->
            more.apply(
                ColumnType.INT32.field("", false), (to, row) -> to.putLong(value.applyAsInt(row)));
    String line = number.apply(row -> rows.isLive(row) ? row : -1);
    String gone = number.apply(row -> rows.deletes(row) ? 1 : 0);
    List<String> values =
        new ArrayList<>(List.of(line + " AS " + StagedRows.LINE, gone + " AS " + StagedRows.GONE));
    for (Target.Pair<Attribute> pair : target.pairs()) {
      String sent = "c" + pair.index();
      values.add(stored(pair, sent) + " AS " + pair.sql());
      if (mayChange(pair)) {
        String back =
            Types.cast(stored(pair, sent), pair.column().type(), Types.plain(pair.field()));
        values.add(
            "%s IS DISTINCT FROM %s AND (%s OR %s = 0) AS _outfall_unfit_%s"
                .formatted(back, typed(pair, sent), pair.decides(), gone, pair.index()));
      }
    }
    rows.unsent.forEach(
        pair ->
            values.add(
                number.apply(row -> rows.lacks(pair, row) ? 1 : 0)
                    + " AS "
                    + StagedRows.unsentFlag(pair.index())));
    for (Target.Pair<Attribute> pair :
        rows.unsent.isEmpty() ? List.<Target.Pair<Attribute>>of() : target.key()) {
      int part = target.key().indexOf(pair);
      String former =
          more.apply(pair.field(), (to, row) -> to.put(rows.formerKey(part, row).value(row)));
      values.add(stored(pair, former) + " AS " + StagedRows.formerKey(pair));
    }
    columns.addAll(made);
    arrow.add(columns);
    made.forEach(Column::close);
    arrow.feed(
        session,
        "CREATE OR REPLACE TEMP TABLE %s AS SELECT %s FROM %s WHERE %s >= 0"
            .formatted(STAGED, String.join(", ", values), ArrowRows.VIEW, line));
    Screening screening = new Screening(session, rows, rows.in(STAGED, 0));
    target.pairs().stream()
        .filter(DuckdbWriter::mayChange)
        .forEach(
            pair ->
                screening.rejectAny(
                    "_outfall_unfit_" + pair.index(),
                    "column %s is %s and cannot take that value unchanged"
                        .formatted(pair.sql(), pair.column().type())));
    return rows.in(STAGED, 0);
  }

  @Override
  protected void screen(BatchRows<Attribute> rows, StagedRows staged) {
    if (rows.toleratesBadRows()) {
      Screening screening = new Screening(session, rows, staged);
      Map<String, List<String>> checks = target.table().checks();
      screening.checks(
          checks.keySet().stream()
              .filter(check -> target.writes(requireNonNull(checks.get(check))))
              .toList());
      screening.parents(parents);
      screening.uniques(true);
    }
  }

  @Override
  protected Optional<OutfallException> attempt(Runnable work) {
    work.run();
    return Optional.empty();
  }

  @Override
  protected long change(String statement) {
    appends.flush();
    return super.change(statement);
  }

  @Override
  protected String now() {
    return "now()";
  }

  @Override
  protected String exact(Target.Pair<Attribute> pair, String value) {
    ColumnType type = ColumnType.of(pair.column().described());
    return type == ColumnType.TEXT || type.isNested() || type.name().startsWith("FLOAT")
        ? "encode(CAST(" + value + " AS VARCHAR))"
        : value;
  }

  /** The plain comparison lets DuckDB skip the row groups that cannot hold a key. */
  @Override
  protected String sameKey(Target.Pair<Attribute> pair, String stored, String staged) {
    return stored
        + " = "
        + staged
        + (pair.column().type().equals("VARCHAR")
            ? " AND " + super.sameKey(pair, stored, staged)
            : "");
  }

  @Override
  protected String wins(Target.Pair<Attribute> version, String sent, String stored) {
    return "(%s IS NULL OR %s >= %s)"
        .formatted(stored, comparable(version, sent), comparable(version, stored));
  }

  /**
   * Text goes by its bytes, as it does when the engine collapses a batch, and the rest by value.
   */
  private String comparable(Target.Pair<Attribute> version, String value) {
    if (!version.column().type().equals("VARCHAR")) {
      return value;
    }
    return switch (ColumnType.of(version.field())) {
      case TEXT -> exact(version, value);
      // Zeros make the digits a whole number, as no decimal holds them all.
      case NUMBER ->
          "if(%1$s ~ '-?\\d+(\\.\\d{1,99})?' IS FALSE, error('the version ' || %1$s || ' has no plain digits'), split_part(%1$s, '.', 1) || rpad(split_part(%1$s, '.', 2), 99, '0'))::BIGNUM"
              .formatted(value);
      default -> value + "::" + Types.plain(version.field());
    };
  }

  @Override
  protected List<String> identity() {
    if (target.table().column("rowid").isEmpty()) {
      return super.identity();
    } else if (target.key().isEmpty() || target.table().statement().sql().contains(" COLLATE ")) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "its column rowid hides what DuckDB tells rows apart by")
          .hint("Rename it with --rename.");
    }
    return Target.names(target.key());
  }

  private void rejectUnfit(BatchRows<Attribute> rows) {
    for (Target.Pair<Attribute> pair : target.pairs()) {
      Column values = rows.batch.columns().get(pair.index());
      Nesting.check(
          values,
          DuckdbWriter::findUnfit,
          (reason, row) -> {
            if (rows.isLive(row) && !rows.lacks(pair, row)) {
              rows.reject(row, reason);
            }
          });
      if (values.hasNulls() && !pair.column().nullable()) {
        rows.live(0, values.size())
            .filter(row -> values.isNull(row) && !rows.deletes(row) && !rows.lacks(pair, row))
            .forEach(row -> rows.reject(row, "column " + pair.sql() + " cannot hold NULL"));
      }
    }
  }

  private static void findUnfit(Column values, ObjIntConsumer<String> reject) {
    String reason = "column " + Sql.quote(values.name()) + " cannot hold ";
    if (values.type() == ColumnType.MAP) {
      IntStream.range(0, values.size())
          .filter(row -> !values.isNull(row) && repeatsAKey(values, row))
          .forEach(row -> reject.accept(reason + "a key twice", row));
    } else if (values.type() == ColumnType.DECIMAL) {
      values
          .specialRows()
          .filter(row -> values.special(row) == Special.NAN)
          .forEach(row -> reject.accept(reason + "NaN", row));
    }
  }

  /** DuckDB takes -0.0 for 0.0. */
  private static boolean repeatsAKey(Column map, int row) {
    Column keys = map.children().get(0);
    Set<@Nullable String> seen = new HashSet<>();
    boolean floating = keys.type() == ColumnType.FLOAT32 || keys.type() == ColumnType.FLOAT64;
    return map.length(row) > 1
        && !IntStream.range(map.offset(row), map.offset(row + 1))
            .allMatch(
                at ->
                    seen.add(floating ? String.valueOf(keys.getDouble(at) + 0.0) : keys.text(at)));
  }

  private static boolean mayChange(Target.Pair<Attribute> pair) {
    return ColumnType.of(pair.field()) == ColumnType.JSON
        || !Types.isPlain(pair.column().type(), pair.field());
  }

  private static String stored(Target.Pair<Attribute> pair, String sent) {
    return Types.cast(typed(pair, sent), Types.plain(pair.field()), pair.column().type());
  }

  /** Arrow brings a UUID as its bytes. */
  private static String typed(Target.Pair<Attribute> pair, String sent) {
    ColumnType type = ColumnType.of(pair.field());
    return type == ColumnType.UUID || type.isNested()
        ? sent + "::" + Types.plain(pair.field())
        : sent;
  }

  @Override
  public void cascade(String statement, boolean setsNull) {
    appends.flush();
    super.cascade(statement, setsNull);
  }
}
