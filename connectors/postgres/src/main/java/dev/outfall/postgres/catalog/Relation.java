package dev.outfall.postgres.catalog;

import dev.outfall.api.FieldNote;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.Preview;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.sink.SinkColumn;
import dev.outfall.jdbc.sink.SinkTable;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A table or a view, as the catalog describes it.
 *
 * @param name quoted, with its schema
 * @param kind {@code pg_class.relkind}
 * @param key the primary key
 */
public record Relation(
    String name, char kind, List<Attribute> columns, List<String> key, Equality equality)
    implements SinkTable<Relation.Attribute> {
  // Only a table enforces NOT NULL, and from version 18 perhaps only of new rows.
  private static final String COLUMNS =
      """
      SELECT attname, atttypid, atttypmod, attnotnull AND relkind IN ('r', 'p'),
        attgenerated <> '', attidentity = 'a', attnum IN (SELECT conkey[1] FROM pg_constraint
          WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated)
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
      WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped
      ORDER BY attnum""";

  private static final String KEY =
      """
      SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k (number, place)
      JOIN pg_attribute ON attnum = number
      WHERE conrelid = ?::regclass AND contype = 'p' AND attrelid = conrelid ORDER BY place""";

  /**
   * One column.
   *
   * @param keepsOldNulls whether rows from before its NOT NULL may still hold NULL
   */
  public record Attribute(
      String name,
      TypeCatalog.Type type,
      boolean notNull,
      boolean generated,
      boolean alwaysIdentity,
      boolean keepsOldNulls)
      implements SinkColumn {
    /** Makes a column that is not a table's. */
    public Attribute(String name, TypeCatalog.Type type, boolean notNull) {
      this(name, type, notNull, false, false, false);
    }

    public Field field() {
      Field field = PgTypes.field(name, type.base(), !notNull || keepsOldNulls);
      return type.element()
          .map(
              element ->
                  FieldNote.ARRAY_OF.on(field, TypeNames.of(PgTypes.field(name, element, true))))
          .orElse(field);
    }

    @Override
    public boolean nullable() {
      return !notNull;
    }

    @Override
    public Preview.Form form(Field written) {
      return Preview.Form.of(type.name());
    }

    @Override
    public Field described() {
      Field field = type.on(field());
      return type.base().equals("jsonb") ? FieldNote.UNIQUE_NAMES.on(field, "true") : field;
    }
  }

  /** Call it within {@link PgSession#qualifying}. */
  public static Optional<Relation> find(PgSession session, TypeCatalog types, String name) {
    Session.RowReader<Relation> reader =
        row -> {
          List<Attribute> columns = columns(session, types, row.getLong(2));
          return new Relation(
              name,
              row.getString(1).charAt(0),
              columns,
              session.strings(KEY, name),
              row.getBoolean(3) ? Equality.of(session, row.getLong(2), columns) : Equality.PLAIN);
        };
    return session
        .query(
            "SELECT relkind, oid, "
                + Equality.MAY_DIFFER
                + " FROM pg_class c WHERE oid = to_regclass(?)",
            reader,
            name)
        .stream()
        .findFirst();
  }

  /** Call it within {@link PgSession#qualifying}. */
  public static List<Attribute> columns(PgSession session, TypeCatalog types, long table) {
    return session.query(
        COLUMNS,
        row ->
            new Attribute(
                row.getString(1),
                types.type(row.getLong(2), row.getLong(3)),
                row.getBoolean(4),
                row.getBoolean(5),
                row.getBoolean(6),
                row.getBoolean(7)),
        table);
  }

  public List<String> columnNames() {
    return columns.stream().map(Attribute::name).toList();
  }

  @Override
  public Optional<Attribute> column(String source) {
    return SinkTable.super.column(PgNames.truncate(source));
  }

  public boolean isTable() {
    return kind == 'r' || kind == 'p';
  }

  /** Returns SQL for its own rows: with its partitions, without tables that inherit from it. */
  @Override
  public String ownRows() {
    return kind == 'r' ? "ONLY " + name : name;
  }
}
