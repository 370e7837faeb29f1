package dev.outfall.mysql.source;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.log.CatalogTable;
import dev.outfall.jdbc.source.ListedTable;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.InformationSchema.Index;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Picks and describes the tables that a source reads. */
public record Catalog(InformationSchema schema) {
  /**
   * A table with its columns.
   *
   * @param unique the columns of each unique index, by the index's name
   * @param labelled the names of the enums and sets, of which some pass for text
   */
  public record Table(
      Listed listed,
      List<MysqlColumn> columns,
      Map<String, List<String>> unique,
      List<String> labelled)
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
      return unique.getOrDefault(Index.PRIMARY, List.of());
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
    List<TableName> names = tables.stream().map(Listed::name).toList();
    Map<TableName, List<Attribute>> columns = schema.columns(names);
    Map<TableName, List<Index>> indexes = schema.indexes(names);
    Map<TableName, List<String>> checks = schema.checks(names);
    List<Table> found = new ArrayList<>();
    for (Listed table : tables) {
      TableName name = table.name();
      List<MysqlColumn> own =
          columns.getOrDefault(name, List.of()).stream()
              .filter(column -> !column.name().equals(TableDefinition.ROW_NUMBER))
              .map(column -> column(column, checks.getOrDefault(name, List.of())))
              .toList();
      Map<String, List<String>> unique = new HashMap<>();
      // The key of a versioned table ends with a column that is hidden.
      Predicate<String> shown =
          part -> !table.isVersioned() || MysqlColumn.find(own, part).isPresent();
      for (Index index : indexes.getOrDefault(name, List.of())) {
        if (index.unique() && !index.columns().contains(TableDefinition.ROW_NUMBER)) {
          unique.put(index.name(), index.columns().stream().filter(shown).toList());
        }
      }
      if (!own.isEmpty()) {
        List<String> labelled =
            columns.getOrDefault(name, List.of()).stream()
                .filter(column -> column.type().kind().hasLabels())
                .map(Attribute::name)
                .toList();
        found.add(new Table(table, own, unique, labelled));
      }
    }
    return found;
  }

  private static MysqlColumn column(Attribute column, List<String> checks) {
    String name = column.name();
    MysqlType type = MysqlType.of(column.type());
    // MariaDB's JSON is long text with this check.
    if (type.kind() == Kind.LONGTEXT
        && type.collation().startsWith("utf8")
        && (checks.contains("json_valid(" + Sql.quote(name) + ")")
            || checks.contains("json_valid(" + StoredTable.backticked(name) + ")"))) {
      type = MysqlType.of(Kind.JSON, 0);
    }
    return new MysqlColumn(name, type.asListed(), column.nullable());
  }
}
