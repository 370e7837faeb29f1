package dev.outfall.postgres;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.ForeignKey;
import dev.outfall.jdbc.Sql;
import dev.outfall.postgres.TableChanges.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;

/** The statements that apply an epoch's upserts and deletes to one table, each in bulk. */
final class KeyedWrite {
  private static final String UNIQUE_INDEX =
      """
      SELECT true FROM pg_index WHERE indrelid = ?::regclass AND indisunique AND indisvalid
        AND indimmediate AND indpred IS NULL AND indexprs IS NULL AND indnkeyatts = cardinality(?::text[])
        AND ?::text[] <@ ARRAY(SELECT attname::text FROM pg_attribute
          WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]))""";
  private static final String TAKES_MERGE =
      """
      SELECT current_setting('server_version_num')::integer >= 150000 AND relkind = 'r'
        AND NOT relhasrules AND NOT relrowsecurity
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
      FROM pg_class c WHERE oid = ?::regclass""";
  // Keys of other types can be equal and yet be spelled otherwise, as 1.0 and 1.00 are.
  private static final Set<ColumnType> ONE_SPELLING =
      Set.of(
          ColumnType.INT16,
          ColumnType.INT32,
          ColumnType.INT64,
          ColumnType.UUID,
          ColumnType.DATE,
          ColumnType.TIMESTAMP,
          ColumnType.INSTANT);
  private static final String MARK = Sql.quote(WritePolicy.DELETED_AT);

  private final Fill fill;
  private final KeyedRows staged;
  private final boolean soft;
  private final boolean takesMerge;
  private final List<String> key;
  // The identity columns beside the key that no UPDATE may set.
  private final List<String> fixed;
  private final Optional<Relation.Attribute> version;
  private final String table;
  private final String current;

  KeyedWrite(PgSession session, Fill fill, KeyedRows staged) {
    takesMerge = session.test(TAKES_MERGE, fill.table().name());
    this.fill = fill;
    this.staged = staged;
    WritePolicy policy = fill.target().policy();
    soft = policy.softDelete();
    key = fill.target().resource().key().stream().map(name -> written(name).name()).toList();
    fixed =
        fill.conversions().stream()
            .map(Conversion::column)
            .filter(column -> column.alwaysIdentity() && !key.contains(column.name()))
            .map(Relation.Attribute::name)
            .toList();
    version = policy.versionColumn().map(name -> written(PgNames.truncate(name)));
    table = fill.table().ownRows();
    current = KeyedRows.BATCH + " >= " + staged.truncatedIn();
  }

  /** Returns the write of a table that is written by a key. */
  static Optional<KeyedWrite> of(PgSession session, Fill fill) {
    return fill.load()
        .keyed()
        .filter(staged -> !fill.target().resource().key().isEmpty())
        .map(staged -> new KeyedWrite(session, fill, staged));
  }

  /** Without such an index, nothing would keep another writer from doubling a key. */
  static void requireUniqueIndex(PgSession session, Target target, Relation table) {
    List<String> key =
        target.resource().key().stream()
            .map(name -> table.column(name).map(Relation.Attribute::name).orElse(name))
            .toList();
    Object columns = key.toArray(String[]::new);
    if (!session.test(UNIQUE_INDEX, table.name(), columns, columns)) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              target.policy().mode() + " needs a unique index on the key, and the table has none")
          .hint("Run: CREATE UNIQUE INDEX ON " + table.name() + " (" + Sql.list(key) + ");");
    }
  }

  /** Whether it begins by removing every stored row. */
  boolean empties() {
    return staged.truncatedIn() > 0 && !soft;
  }

  /** Returns a subquery of the rows that are written. */
  String winners() {
    return "(SELECT * FROM " + last(current) + " AS w WHERE NOT " + KeyedRows.GONE + ")";
  }

  /** Returns the condition, after an AND, that the stored row {@code t} is not deleted. */
  String andStays() {
    return staged.deletes() && !soft
        ? " AND NOT EXISTS (SELECT FROM " + last(current) + " AS s WHERE " + deleted() + ")"
        : "";
  }

  /** Returns a subquery of the deletes that would remove what a child's row points at. */
  Optional<String> blockedDeletes(ForeignKey foreign) {
    return Optional.of(
            "(SELECT s.* FROM %s AS s JOIN %s AS t ON %s WHERE EXISTS (SELECT FROM %s AS c WHERE %s))"
                .formatted(
                    last(current),
                    table,
                    deleted(),
                    foreign.child(),
                    Sql.equal("t", foreign.parentColumns(), "c", foreign.columns())))
        .filter(unused -> staged.deletes() && !soft);
  }

  /** Returns what a truncate does, before anything that followed it. */
  List<Step> truncate() {
    if (staged.truncatedIn() == 0) {
      return List.of();
    }
    String markAll = "UPDATE %s SET %s = now() WHERE %2$s IS NULL".formatted(table, MARK);
    return List.of(step(soft ? markAll : "DELETE FROM " + table));
  }

  /** Returns what comes even before that: under soft deletes, the rows that it then marks. */
  List<Step> beforeTruncate() {
    return soft && staged.truncatedIn() > 0 ? List.of(upsert("NOT " + current)) : List.of();
  }

  /** Returns statements that touch different rows, and so may run as one. */
  List<Step> changes() {
    List<Step> steps = new ArrayList<>();
    if (staged.deletes() && !soft) {
      steps.add(
          step(
              "DELETE FROM %s AS t USING %s AS s WHERE %s"
                  .formatted(table, last(current), deleted())));
    }
    if (staged.writes()) {
      steps.add(upsert(current));
    }
    return steps;
  }

  /** Returns the soft deletes, which come last so that a row keeps its latest values. */
  List<Step> marks() {
    String sql =
        "UPDATE %s AS t SET %s = now() FROM %s AS s WHERE %s AND t.%2$s IS NULL"
            .formatted(table, MARK, last(current), deleted());
    return soft && staged.deletes() ? List.of(step(sql)) : List.of();
  }

  /** Refuses a row that would have to change a column that is GENERATED ALWAYS AS IDENTITY. */
  void guardIdentities(PgSession session) {

    for (String column : empties() ? List.<String>of() : fixed) {
      String sql =
          "SELECT ROW(%s)::text FROM %s AS t JOIN %s AS s ON %s WHERE NOT s.%s AND t.%s <> s.%6$s%s LIMIT 1"
              .formatted(
                  Sql.list("t.", key),
                  table,
                  last(current),
                  Sql.equal("t", key, "s", key),
                  KeyedRows.GONE,
                  Sql.quote(column),
                  notOlder("s", " AND "));
      for (String changed : session.query(sql, row -> row.getString(1))) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "the row with the key %s would change the identity \"%s\""
                    .formatted(changed, column))
            .hint("Make that column GENERATED BY DEFAULT, or leave it out of the source.");
      }
    }
  }

  /** Refuses to let another row take over a value, since the foreign key would still act on it. */
  void guardMoves(PgSession session, ForeignKey acting) {
    String sql =
        "SELECT ROW(%s)::text FROM %s AS t WHERE %s LIMIT 1"
            .formatted(Sql.list("t.", acting.parentColumns()), table, hasHeir(acting));
    Optional<String> moved = staged.truncatedIn() > 0 ? Optional.empty() : session.first(sql);
    if (moved.isPresent()) {
      throw TableChanges.wouldAct(acting, "the value " + moved.get() + " moves to another row");
    }
  }

  private String hasHeir(ForeignKey foreign) {
    List<String> referenced = foreign.parentColumns();
    return "EXISTS (SELECT FROM %s AS h WHERE NOT h.%s AND %s AND NOT (%s))"
        .formatted(
            last(current),
            KeyedRows.GONE,
            Sql.equal("t", referenced, "h", referenced),
            Sql.equal("t", key, "h", key));
  }

  /**
   * Refuses to remove or change what a row of a table outside this epoch points at.
   *
   * @param mayMove whether it is enough that another row takes the value over
   */
  void guard(PgSession session, ForeignKey foreign, boolean mayMove) {
    List<String> referenced = foreign.parentColumns();
    StringJoiner broken = new StringJoiner(" OR ");
    if (staged.deletes() && !soft) {
      broken.add("s." + KeyedRows.GONE);
    }
    if (staged.writes() && !key.containsAll(referenced) && fill.columns().containsAll(referenced)) {
      broken.add(
          "(NOT s.%s AND (%s) IS NOT TRUE)"
              .formatted(KeyedRows.GONE, Sql.equal("t", referenced, "s", referenced)));
    }
    boolean all = empties();
    if (broken.length() == 0 && !all) {
      return;
    }
    String touched =
        all
            ? ""
            : " JOIN %s AS s ON %s AND (%s)%s"
                .formatted(
                    last(current), Sql.equal("t", key, "s", key), broken, notOlder("s", " AND "));
    String sql =
        "SELECT %s FROM %s AS t%s WHERE EXISTS (SELECT FROM %s AS c WHERE %s)%s LIMIT 1"
            .formatted(
                Sql.list("t.", referenced),
                table,
                touched,
                foreign.child(),
                Sql.equal("t", referenced, "c", foreign.columns()),
                mayMove && !all ? " AND NOT " + hasHeir(foreign) : "");
    for (OutfallException refusal : session.query(sql, foreign::refusal)) {
      throw refusal;
    }
  }

  /**
   * An upsert's count says nothing under a version rule, so look where a trigger could skip rows.
   */
  void checkArrival(PgSession session) {
    Optional<String> skipped = skipped(session).flatMap(sql -> session.first(sql + " LIMIT 1"));
    if (skipped.isPresent()) {
      throw new OutfallException(
              ErrorCode.INTEGRITY, "a trigger skipped the row with the key " + skipped.get())
          .about(fill.target().resource().name());
    }
  }

  /** Returns a query for the keys of written rows that are not there, if a trigger can skip any. */
  Optional<String> skipped(PgSession session) {
    String skipping =
        """
        SELECT true FROM pg_trigger WHERE tgtype & 7 = 7 AND tgenabled <> 'D'
        AND tgrelid IN (SELECT ?::regclass UNION SELECT relid FROM pg_partition_tree(?::regclass))""";
    String name = fill.table().name();
    if (!staged.writes() || !session.test(skipping, name, name)) {
      return Optional.empty();
    }
    String missing =
        "SELECT ROW(%s)::text FROM %s AS s WHERE NOT %s AND NOT EXISTS (SELECT FROM %s AS t WHERE %s)"
            .formatted(
                Sql.list(key), last(current), KeyedRows.GONE, table, Sql.equal("t", key, "s", key));
    return Optional.of(missing);
  }

  private Step upsert(String batches) {
    String notGone = "NOT " + KeyedRows.GONE;
    String rows = last(soft ? batches + " AND " + notGone : batches) + " AS s WHERE " + notGone;
    StringJoiner set = new StringJoiner(", ");
    fill.conversions().stream()
        .map(Conversion::column)
        .filter(this::isUpdated)
        .map(column -> Sql.quote(column.name()))
        .forEach(name -> set.add(name + " = excluded." + name));
    if (soft) {
      set.add(MARK + " = NULL");
    }
    String sql =
        """
        INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM %s
        ON CONFLICT (%s) DO %s"""
            .formatted(
                fill.table().name(),
                Sql.list(fill.columns()),
                rows,
                Sql.list(key),
                set.length() == 0
                    ? "NOTHING"
                    : "UPDATE SET " + set + notOlder("excluded", " WHERE "));
    // An upsert seldom has a key twice, and MERGE fails if it does, so the sort is saved for then.
    String merged = fill.target().merges() ? rows : fill.rows() + " AS s";
    String merge =
        """
        MERGE INTO %s AS t USING (SELECT * FROM %s) AS excluded ON %s
        WHEN MATCHED %s
        WHEN NOT MATCHED THEN INSERT (%s) OVERRIDING SYSTEM VALUE VALUES (%s)"""
            .formatted(
                table,
                merged,
                Sql.equal("t", key, "excluded", key),
                set.length() == 0
                    ? "THEN DO NOTHING"
                    : notOlder("excluded", "AND ") + " THEN UPDATE SET " + set,
                Sql.list(fill.columns()),
                Sql.list("excluded.", fill.columns()));
    return new Step(
        fill, sql, OptionalLong.empty(), Optional.of(merge).filter(unused -> takesMerge));
  }

  private boolean isUpdated(Relation.Attribute column) {
    return !column.alwaysIdentity()
        && !(key.contains(column.name()) && ONE_SPELLING.contains(ColumnType.of(column.field())));
  }

  /** Returns a subquery of each key's deciding row among some batches. */
  private String last(String batches) {
    String order = version.map(column -> comparable("r", column) + " DESC, ").orElse("");
    return "(SELECT DISTINCT ON (%1$s) * FROM %2$s AS r ORDER BY %1$s, %3$s%4$s DESC, %5$s)"
        .formatted(Sql.list(key), fill.keyedRows(batches), order, KeyedRows.BATCH, KeyedRows.GONE);
  }

  private String deleted() {
    return "s." + KeyedRows.GONE + " AND " + Sql.equal("t", key, "s", key) + notOlder("s", " AND ");
  }

  private String notOlder(String alias, String joiner) {
    return version
        .map(
            c -> joiner + "(" + comparable("t", c) + " > " + comparable(alias, c) + ") IS NOT TRUE")
        .orElse("");
  }

  /** Text goes by its bytes, as it does when the engine collapses a batch. */
  private static String comparable(String alias, Relation.Attribute column) {
    boolean text = PgTypes.counterpart(column.type().base()).equals(Optional.of(ColumnType.TEXT));
    return alias + "." + Sql.quote(column.name()) + (text ? " COLLATE \"C\"" : "");
  }

  private Relation.Attribute written(String source) {
    return fill.conversions().stream()
        .filter(conversion -> conversion.source().equals(source))
        .findFirst()
        .orElseThrow(
            () ->
                new OutfallException(
                    ErrorCode.UNSUPPORTED,
                    "column \""
                        + source
                        + "\" is generated there, so rows cannot be matched by it"))
        .column();
  }

  private Step step(String sql) {
    return new Step(fill, sql, OptionalLong.empty());
  }
}
