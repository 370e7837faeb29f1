package dev.outfall.postgres.apply;

import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import java.util.List;

/**
 * What can refuse a table's rows.
 *
 * @param altersRows whether a trigger or a rule sees a new row before the constraints do
 * @param opaque whether anything can refuse a row that only a write reveals
 * @param checks those that can be asked of staged rows
 * @param uniques the columns of each plain unique index
 * @param keys those from or to this table, whose other table the user may read
 */
record Constraints(
    boolean altersRows,
    boolean opaque,
    boolean readable,
    List<Check> checks,
    List<List<String>> uniques,
    List<ForeignKey> keys) {
  // A column that sorts in a way of its own gets no name, as staged rows do not sort like it.
  private static final String NAMES =
      """
      ARRAY(SELECT coalesce(attname::text, '') FROM unnest(%s) WITH ORDINALITY k (number, place)
        LEFT JOIN pg_attribute ON attrelid = %s AND attnum = number
          AND attcollation = (SELECT typcollation FROM pg_type WHERE oid = atttypid) ORDER BY place)""";
  private static final String READABLE =
      "has_table_privilege(%1$s.oid, 'SELECT') AND NOT row_security_active(%1$s.oid)";
  private static final String ENFORCED = "to_jsonb(n) ->> 'conenforced' IS DISTINCT FROM 'false'";
  private static final String TABLE =
      """
      SELECT relhasrules OR coalesce(t.before, false),
        relhasrules OR relkind = 'p' OR relispartition OR t.before IS NOT NULL, %s
      FROM pg_class c, LATERAL (SELECT bool_or(tgtype & 7 = 7) AS before FROM pg_trigger
        WHERE NOT tgisinternal AND tgenabled <> 'D'
          AND tgrelid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))) t
      WHERE c.oid = ?::regclass"""
          .formatted(READABLE.formatted("c"));
  private static final String CHECKS =
      "SELECT conname, pg_get_expr(conbin, conrelid), %s FROM pg_constraint n WHERE conrelid = ?::regclass AND contype = 'c' AND %s"
          .formatted(NAMES.formatted("conkey", "conrelid"), ENFORCED);
  private static final String UNIQUES =
      "SELECT %s FROM pg_index WHERE indrelid = ?::regclass AND indisunique AND indisvalid AND indpred IS NULL"
          .formatted(NAMES.formatted("indkey[0:indnkeyatts - 1]", "indrelid"));
  private static final String KEYS =
      """
      SELECT cs.nspname, c.relname, %s, ps.nspname, p.relname, %s FROM pg_constraint n
      JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cs ON cs.oid = c.relnamespace
      JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace ps ON ps.oid = p.relnamespace
      WHERE contype = 'f' AND conparentid = 0 AND %s
        AND (conrelid = ?::regclass AND %s OR confrelid = ?::regclass AND %s)"""
          .formatted(
              NAMES.formatted("conkey", "conrelid"),
              NAMES.formatted("confkey", "confrelid"),
              ENFORCED,
              READABLE.formatted("p"),
              READABLE.formatted("c"));

  /** One CHECK constraint. */
  record Check(String name, String condition, List<String> columns) {}

  static Constraints of(PgSession session, Fill fill) {
    String table = fill.table().name();
    List<Check> all =
        session.query(
            CHECKS,
            row -> new Check(row.getString(1), row.getString(2), PgSession.texts(row, 3)),
            table);
    List<Check> checks =
        all.stream().filter(check -> fill.columns().containsAll(check.columns)).toList();
    List<List<String>> uniques =
        session.query(UNIQUES, row -> PgSession.texts(row, 1), table).stream()
            .filter(fill.columns()::containsAll)
            .toList();
    List<ForeignKey> keys =
        session
            .query(
                KEYS,
                row ->
                    new ForeignKey(
                        PgNames.qualify(row.getString(1), row.getString(2)),
                        PgSession.texts(row, 3),
                        PgNames.qualify(row.getString(4), row.getString(5)),
                        PgSession.texts(row, 6)),
                table,
                table)
            .stream()
            .filter(key -> !key.columns().contains("") && !key.parentColumns().contains(""))
            .toList();
    return session
        .query(
            TABLE,
            row ->
                new Constraints(
                    row.getBoolean(1),
                    row.getBoolean(2) || checks.size() < all.size(),
                    row.getBoolean(3),
                    checks,
                    uniques,
                    keys),
            table)
        .get(0);
  }
}
