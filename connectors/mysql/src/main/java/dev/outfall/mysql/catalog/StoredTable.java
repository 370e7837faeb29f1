package dev.outfall.mysql.catalog;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Preview;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.SinkColumn;
import dev.outfall.jdbc.write.WritableTable;
import dev.outfall.mysql.catalog.InformationSchema.Index;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/** A table of the destination, as its catalog describes it. */
public record StoredTable(
    String name, List<Attribute> columns, List<Index> indexes, boolean hasTriggers)
    implements WritableTable<StoredTable.Attribute> {

  /** The comment that marks a DATETIME whose values are instants. */
  public static final String UTC = "UTC";

  /** The comment that marks text whose arrays are JSON, and not as PostgreSQL spells them. */
  public static final String JSON_ARRAY = "JSON array";

  /**
   * One column.
   *
   * @param printed its type as the server prints it
   * @param extra what the catalog says beyond the type, in lower case
   */
  public record Attribute(
      String name,
      Declared type,
      String printed,
      boolean nullable,
      boolean hasDefault,
      String extra,
      String comment)
      implements SinkColumn {
    public boolean utc() {
      return comment.equals(UTC);
    }

    @Override
    public Field described() {
      return SinkTypes.field(this);
    }

    @Override
    public Preview.Form form(Field field) {
      return SinkTypes.form(field, type);
    }

    @Override
    public boolean generated() {
      return extra.matches(".*((virtual|stored) generated|row (start|end)).*");
    }

    /** Whether the server puts a number of its own in place of NULL. */
    public boolean counts() {
      return extra.contains("auto_increment");
    }

    @Override
    public boolean stampsUpdates() {
      return extra.contains("on update");
    }
  }

  /** Finds a table, and refuses one that no transaction can write. */
  public static Optional<StoredTable> find(MysqlSession session, String name) {
    InformationSchema schema = new InformationSchema(session);
    return schema.named(name).map(table -> describe(schema, writable(table)));
  }

  /** Whether anything has this name. */
  public static boolean exists(MysqlSession session, String name) {
    return new InformationSchema(session).named(name).isPresent();
  }

  /** Quotes a name for a hint, which the user runs under the server's own sql_mode. */
  public static String backticked(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  @Override
  public String ownRows() {
    return Sql.quote(name);
  }

  @Override
  public List<Set<String>> uniqueKeys() {
    return indexes.stream()
        .filter(Index::unique)
        .map(index -> Set.copyOf(index.columns()))
        .toList();
  }

  /** Leaves out {@link TableDefinition#ROW_NUMBER}. */
  public List<String> primaryKey() {
    return indexes.stream()
        .filter(index -> index.name().equals(Index.PRIMARY))
        .flatMap(index -> index.columns().stream())
        .filter(column -> !column.equals(TableDefinition.ROW_NUMBER))
        .toList();
  }

  @Override
  public boolean needsValue(Attribute column) {
    return !(column.nullable
        || column.hasDefault
        || column.generated()
        || column.counts()
        || hasTriggers);
  }

  @Override
  public String makingUnique(List<String> names) {
    return "ALTER TABLE %s ADD UNIQUE (%s)"
        .formatted(
            backticked(name), names.stream().map(StoredTable::backticked).collect(joining(", ")));
  }

  public StoredTable renamed(String other) {
    return new StoredTable(other, columns, indexes, hasTriggers);
  }

  private static Listed writable(Listed table) {
    String name = table.name().name();
    if (!table.isTable()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              name + " is a " + table.sort().toLowerCase(Locale.ROOT) + " there")
          .hint("Write to an ordinary table with --into.");
    } else if (!table.transactional()) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              "its engine is " + table.engine() + ", which cannot take back a run that fails")
          .hint("Run: ALTER TABLE " + backticked(name) + " ENGINE=InnoDB;");
    }
    return table;
  }

  private static StoredTable describe(InformationSchema schema, Listed table) {
    TableName name = table.name();
    return new StoredTable(
        name.name(),
        schema.columns(List.of(name)).getOrDefault(name, List.of()),
        schema.indexes(List.of(name)).getOrDefault(name, List.of()),
        schema.hasTriggers(table));
  }
}
