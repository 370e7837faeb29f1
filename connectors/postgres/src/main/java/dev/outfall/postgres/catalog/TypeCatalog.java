package dev.outfall.postgres.catalog;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.client.PgSession;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/** Describes the types of one database. Call it within {@link PgSession#qualifying}. */
public final class TypeCatalog {
  private static final long FIRST_USER_OID = 16_384;
  private static final long TEXT_OID = 25;

  private static final String BASE =
      """
      WITH RECURSIVE chain (id, modifier, depth) AS (
        SELECT ?::oid, ?::integer, 0
        UNION ALL
        SELECT typbasetype, typtypmod, depth + 1 FROM chain JOIN pg_type ON oid = id AND typtype = 'd')
      SELECT format_type(?::oid, ?::integer), format_type(id, modifier), format_type(id, -1),
        t.typtype = 'p' OR EXISTS (SELECT FROM pg_type e WHERE e.oid = t.typelem AND e.typtype = 'p'),
        (SELECT e.oid FROM pg_type e
          WHERE e.oid = t.typelem AND t.typoutput = 'array_out'::regproc AND e.typdelim = ','),
        modifier
      FROM chain JOIN pg_type t ON t.oid = id ORDER BY depth DESC LIMIT 1""";

  private static final String DEFINITION =
      """
      SELECT format_type(t.oid, NULL), coalesce(x.nspname, n.nspname),
        CASE
          WHEN x.extname IS NOT NULL
            THEN format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %I CASCADE', x.extname, x.nspname)
          WHEN t.typtype = 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype,
            (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
             FROM pg_enum WHERE enumtypid = t.oid))
          WHEN t.typtype = 'd' THEN format('CREATE DOMAIN %s AS %s %s %s', t.oid::regtype,
            format_type(t.typbasetype, t.typtypmod), CASE WHEN t.typnotnull THEN 'NOT NULL' END,
            (SELECT string_agg(format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), ' ')
             FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
          WHEN t.typtype = 'c' THEN format('CREATE TYPE %s AS (%s)', t.oid::regtype,
            (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', '
               ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
          WHEN t.typtype = 'r' THEN
            (SELECT format('CREATE TYPE %s AS RANGE (subtype = %s%s%s)', t.oid::regtype,
               rngsubtype::regtype,
               (SELECT format(', collation = %s.%I', collnamespace::regnamespace, collname)
                FROM pg_collation WHERE oid = rngcollation AND collname <> 'default'),
               ', multirange_type_name = ' || (to_jsonb(r) ->> 'rngmultitypid')::oid::regtype)
             FROM pg_range r WHERE rngtypid = t.oid)
        END
      FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
      LEFT JOIN LATERAL (
        SELECT extname, nspname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        JOIN pg_namespace s ON s.oid = e.extnamespace
        WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e') x ON true
      WHERE t.oid = ?::oid""";

  private static final String PARTS =
      """
      SELECT part FROM pg_type t, LATERAL (
        VALUES (t.typelem), (t.typbasetype)
        UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
        UNION SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid
        UNION SELECT rngtypid FROM pg_range r WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text
      ) AS parts (part)
      WHERE t.oid = ?::oid ORDER BY 1""";

  private final PgSession session;
  private final Map<List<Long>, Type> types = new HashMap<>();
  private final Map<Long, List<TypeDefinition>> definitions = new HashMap<>();

  /**
   * One type with its modifier.
   *
   * @param base the same without its domains
   * @param unmodified the base without its length, precision or the like
   * @param pseudo whether no column can have it, as with an anonymous record
   * @param element the base of an array's elements, if commas part them
   */
  public record Type(
      long oid,
      String name,
      String base,
      String unmodified,
      boolean pseudo,
      Optional<String> element) {
    /** Returns a field with the notes that name this type. */
    Field on(Field field) {
      Field named = PgTypes.TYPE.on(field, name);
      return name.equals(base) ? named : FieldNote.BASE_TYPE.on(named, base);
    }
  }

  public TypeCatalog(PgSession session) {
    this.session = session;
  }

  public Type type(long oid, long modifier) {
    Session.RowReader<Type> reader =
        row ->
            new Type(
                oid,
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getBoolean(4),
                row.getLong(5) == 0
                    ? Optional.empty()
                    : Optional.of(type(row.getLong(5), row.getLong(6)).base()));
    Type known = types.get(List.of(oid, modifier));
    if (known == null) {
      known = session.query(BASE, reader, oid, modifier, oid, modifier).get(0);
      types.put(List.of(oid, modifier), known);
    }
    return known;
  }

  /** Keeps what it knows of the built-in types, which never change. */
  public void forgetUserTypes() {
    types.values().removeIf(type -> type.oid() >= FIRST_USER_OID);
    definitions.clear();
  }

  /** The same for a type that may have been dropped since. */
  public Type typeOrText(long oid, long modifier) {
    boolean exists =
        oid < FIRST_USER_OID || session.test("SELECT true FROM pg_type WHERE oid = ?::oid", oid);
    return exists ? type(oid, modifier) : type(TEXT_OID, -1);
  }

  /** Returns the field with the notes that let another PostgreSQL give it the same type. */
  Field annotate(Field field, Type type) {
    return type.pseudo() ? field : TypeDefinition.on(type.on(field), definitions(type.oid()));
  }

  /** Returns the field in which a column travels. Call it within {@link PgSession#qualifying}. */
  public Field field(TextColumns asText, TableName table, Relation.Attribute column) {
    Field field =
        asText.includes(table, column.name())
            ? ColumnType.TEXT.field(column.name(), column.field().isNullable())
            : column.field();
    if (column.type().base().equals(Money.TYPE)) {
      String scale = Money.scale(session);
      field = FieldNote.CAPACITY.on(Money.SCALE.on(field, scale), Money.TYPE + ":" + scale);
    }
    return annotate(field, column.type());
  }

  private List<TypeDefinition> definitions(long oid) {
    List<TypeDefinition> known = oid < FIRST_USER_OID ? List.of() : definitions.get(oid);
    if (known != null) {
      return known;
    }
    Set<TypeDefinition> needed = new LinkedHashSet<>();
    session.query(PARTS, row -> row.getLong(1), oid).forEach(p -> needed.addAll(definitions(p)));
    // An array or a multirange has no SQL of its own: it comes with its element or its range.
    session
        .query(
            DEFINITION,
            row ->
                new TypeDefinition(
                    row.getString(1), row.getString(2), Objects.toString(row.getString(3), "")),
            oid)
        .stream()
        .filter(definition -> !definition.sql().isEmpty())
        .forEach(needed::add);
    definitions.put(oid, List.copyOf(needed));
    return List.copyOf(needed);
  }
}
