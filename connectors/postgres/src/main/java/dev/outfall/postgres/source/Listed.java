package dev.outfall.postgres.source;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.TableName;
import dev.outfall.jdbc.source.ListedTable;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import java.util.List;

/**
 * A table, a view or the like that a selection can name.
 *
 * @param root the number by which locks name it: its own, or that of its partitions' root
 * @param whole whether the user may read all of it, and not only some columns
 */
public record Listed(
    TableName name, long oid, boolean lockable, boolean byDefault, boolean whole, long root)
    implements ListedTable {
  // Partitions arrive through their parent, and an extension's tables come with the extension.
  private static final String RELATIONS =
      """
      SELECT nspname, relname, c.oid, relkind IN ('r', 'p', 'v'),
        relkind IN ('r', 'p') AND NOT relispartition AND NOT EXISTS (
          SELECT FROM pg_depend
          WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
        has_table_privilege(c.oid, 'SELECT'),
        CASE WHEN relispartition THEN pg_partition_root(c.oid)::oid ELSE c.oid END
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname <> 'information_schema'
        AND nspname !~ '^pg_'
      ORDER BY 1, 2""";

  public static List<Listed> all(PgSession session) {
    return session.query(
        RELATIONS,
        row ->
            new Listed(
                new TableName(
                    row.getString(1), row.getString(2), row.getString(1).equals("public")),
                row.getLong(3),
                row.getBoolean(4),
                row.getBoolean(5),
                row.getBoolean(6),
                row.getLong(7)));
  }

  public static String sql(TableName name) {
    return PgNames.qualify(requireNonNull(name.schema()), name.name());
  }
}
