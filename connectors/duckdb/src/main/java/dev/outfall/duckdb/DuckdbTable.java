package dev.outfall.duckdb;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.CreateTable;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.jdbc.sink.SinkColumn;
import dev.outfall.jdbc.write.WritableTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A table as the catalog describes it.
 *
 * @param statement the one that makes it, without its foreign keys
 * @param checks each CHECK constraint, with the columns that it reads
 */
record DuckdbTable(
    String ownRows,
    CreateTable statement,
    List<Attribute> columns,
    List<Set<String>> uniqueKeys,
    Map<String, List<String>> checks)
    implements WritableTable<DuckdbTable.Attribute> {
  static final String HERE = "database_name = current_database()";

  /** Gives a row of the catalog its table's name as {@link #sql} spells it. */
  static final String NAME = quoted("schema_name") + " || '.' || " + quoted("table_name");

  /** A column, whose default is empty if it has none. */
  record Attribute(String name, String type, boolean nullable, boolean generated, String byDefault)
      implements SinkColumn {
    @Override
    public Field described() {
      return Types.field(name, type, nullable);
    }

    @Override
    public Preview.Form form(Field field) {
      return Types.form(field, type);
    }
  }

  static String sql(TableName table) {
    return Sql.quote(table.inDefaultSchema() ? "main" : requireNonNull(table.schema()))
        + "."
        + Sql.quote(table.name());
  }

  static String quoted(String name) {
    return "'\"' || replace(" + name + ", '\"', '\"\"') || '\"'";
  }

  static Optional<DuckdbTable> find(Session session, TableName name) {
    Sql.requireTableName(name.name());
    if (Sql.fold(sql(name))
        .matches("(?s)\"(temp|memory|system|information_schema|pg_catalog|_outfall)\"\\..*")) {
      throw new OutfallException(
              ErrorCode.BAD_ROW,
              "the schema " + name.schema() + " has a name that DuckDB uses itself")
          .hint("Choose another with --into.");
    }
    String sql = "SELECT " + NAME + " FROM duckdb_tables() WHERE " + HERE;
    return session.strings(sql).stream()
        .filter(each -> Sql.fold(each).equals(Sql.fold(sql(name))))
        .findFirst()
        .map(found -> describe(session, found));
  }

  static DuckdbTable describe(Session session, String table) {
    String own = " WHERE " + HERE + " AND " + NAME + " = " + Sql.literal(table);
    String statement = session.first("SELECT sql FROM duckdb_tables()" + own).orElseThrow();
    List<Set<String>> uniques = new ArrayList<>();
    Map<String, List<String>> checks = new HashMap<>();
    String sql =
        "SELECT constraint_type, coalesce(expression, constraint_text), constraint_column_names FROM duckdb_constraints()";
    record Constraint(String kind, String text, List<String> columns) {}
    for (Constraint each :
        session.query(
            sql + own, row -> new Constraint(row.getString(1), row.getString(2), names(row, 3)))) {
      switch (each.kind) {
        case "PRIMARY KEY", "UNIQUE" -> uniques.add(Set.copyOf(each.columns));
        case "CHECK" -> checks.put(each.text, each.columns);
        // The catalog prints the parent's name without its quotes.
        case "FOREIGN KEY" ->
            statement = each.text.isEmpty() ? statement : statement.replace(", " + each.text, "");
        default -> {}
      }
    }
    sql =
        "SELECT list_transform(expressions::VARCHAR[], lambda e: replace(regexp_replace(e, '^\"|\"$', '', 'g'), '\"\"', '\"')) FROM duckdb_indexes()";
    uniques.addAll(session.query(sql + own + " AND is_unique", row -> Set.copyOf(names(row, 1))));
    CreateTable create = new CreateTable(statement, Lexer.STANDARD);
    List<SqlText> parts = create.parts();
    List<Attribute> columns =
        session.query(
            "SELECT column_name, data_type, is_nullable, column_index - 1, coalesce(column_default, '') FROM duckdb_columns()"
                + own
                + " ORDER BY 4",
            row ->
                new Attribute(
                    row.getString(1),
                    row.getString(2),
                    row.getBoolean(3),
                    parts.get(row.getInt(4)).holds("GENERATED", "ALWAYS", "AS"),
                    row.getString(5)));
    return new DuckdbTable(table, create, columns, uniques, checks);
  }

  static List<String> primaryKey(Session session, String table) {
    String sql =
        "SELECT unnest(constraint_column_names) FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY' AND %s AND %s = ?";
    return session.strings(sql.formatted(HERE, NAME), table);
  }

  static List<String> names(ResultSet row, int column) throws SQLException {
    return Stream.of((Object[]) row.getArray(column).getArray()).map(String::valueOf).toList();
  }

  static String creation(Resource resource, WritePolicy policy) {
    ColumnMatch.refuseCollisions(resource, Sql::fold);
    return Sql.creation(sql(resource.name()), resource, policy, Types::declare);
  }

  @Override
  public boolean needsValue(Attribute column) {
    return !column.nullable && column.byDefault.isEmpty();
  }

  @Override
  public String makingUnique(List<String> names) {
    String index = ownRows.replaceAll("\\W+", "_") + String.join("_", names);
    return "CREATE UNIQUE INDEX %s ON %s (%s)"
        .formatted(Sql.quote(index), ownRows, Sql.list(names));
  }
}
