package dev.outfall.mysql.source;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.log.CatalogTable;
import dev.outfall.jdbc.source.ListedTable;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Picks and describes the tables that a source reads. */
public record Catalog(InformationSchema schema) {
  private static final String PRIMARY = "PRIMARY";

  /** Has the columns of each unique index, by the index's name. */
  public record Table(Listed listed, List<MysqlColumn> columns, Map<String, List<String>> unique)
      implements CatalogTable {
    @Override
    public Set<String> columnNames() {
      return columns.stream().map(MysqlColumn::name).collect(toSet());
    }

    @Override
    public TableName name() {
      return listed.name();
    }

    @Override
    public List<String> key() {
      return unique.getOrDefault(PRIMARY, List.of());
    }
  }

  public Catalog(MysqlSession session) {
    this(new InformationSchema(session));
  }

  public List<Listed> pick(Selection selection) {
    return ListedTable.pick(schema.tables(), selection);
  }

  public Optional<Table> find(TableName name) {
    List<Listed> found =
        schema.named(name.name()).stream()
            .filter(table -> table.name().equals(name) && table.isTable())
            .toList();
    return describeExisting(found).stream().findFirst();
  }

  public List<Table> describe(List<Listed> tables) {
    List<Table> found = describeExisting(tables);
    if (found.size() < tables.size()) {
      throw new OutfallException(ErrorCode.NOT_FOUND, "a table was dropped, or a view is invalid")
          .hint("Run again, or pick the others with --table.");
    }
    return found;
  }

  /** Leaves out those that have gone. */
  public List<Table> describeExisting(List<Listed> tables) {
    if (tables.isEmpty()) {
      return List.of();
    }
    Map<TableName, List<InformationSchema.Column>> columns = schema.columns(tables);
    Map<TableName, List<InformationSchema.IndexPart>> indexes = schema.indexes(tables);
    Map<TableName, List<String>> checks = schema.checks(tables);
    List<Table> found = new ArrayList<>();
    for (Listed table : tables) {
      TableName name = table.name();
      List<MysqlColumn> own =
          columns.getOrDefault(name, List.of()).stream()
              .filter(column -> !column.name().equals(TableDefinition.ROW_NUMBER))
              .map(column -> column(name, column, checks.getOrDefault(name, List.of())))
              .toList();
      Map<String, List<String>> unique = new HashMap<>();
      for (InformationSchema.IndexPart part : indexes.getOrDefault(name, List.of())) {
        if (part.unique() && !part.column().equals(TableDefinition.ROW_NUMBER)) {
          List<String> parts = unique.computeIfAbsent(part.index(), unused -> new ArrayList<>());
          // The key of a versioned table ends with a column that is hidden.
          if (!table.isVersioned() || MysqlColumn.find(own, part.column()).isPresent()) {
            parts.add(part.column());
          }
        }
      }
      if (!own.isEmpty()) {
        found.add(new Table(table, own, unique));
      }
    }
    return found;
  }

  private static MysqlColumn column(
      TableName table, InformationSchema.Column column, List<String> checks) {
    String name = column.name();
    MysqlType type =
        Declared.parse(column.printed())
            .map(MysqlType::of)
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.UNSUPPORTED,
                            "column \"" + name + "\" has the unknown type " + column.printed())
                        .hint("Read the table through --query, with a cast.")
                        .about(table));
    // MariaDB's JSON is long text with this check.
    if (type.kind() == Kind.LONGTEXT
        && column.collation().startsWith("utf8")
        && (checks.contains("json_valid(" + Sql.quote(name) + ")")
            || checks.contains("json_valid(" + StoredTable.backticked(name) + ")"))) {
      type = MysqlType.of(Kind.JSON, 0);
    }
    return new MysqlColumn(name, type.asListed().collated(column.collation()), column.nullable());
  }
}
