package dev.outfall.jdbc.schema;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The structure of some tables, and all else that their database holds.
 *
 * @param dialect equal for two databases that understand each other's own definitions
 * @param collation that of columns which name none; empty if it goes by bytes, or if all name one
 * @param functions how its expressions are read
 */
public record DatabaseSchema(
    String dialect,
    String collation,
    Functions functions,
    List<TableSchema> tables,
    List<OwnObject> objects) {

  /** Finds a table by the parts of its name in a REFERENCES clause. */
  public Optional<TableSchema> table(List<String> parts) {
    String name = parts.get(parts.size() - 1);
    return tables.stream()
        .filter(table -> parts.size() == 1 || parts.get(0).equals(table.name().schema()))
        .filter(
            table ->
                table.name().name().equals(name)
                    || (parts.size() == 1 && table.name().name().equalsIgnoreCase(name)))
        .min(Comparator.comparing(table -> !table.name().name().equals(name)));
  }
}
