package dev.outfall.postgres;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** The columns that the option as-text names. */
final class TextColumns {
  private final List<String> names;
  private final Set<String> matched = new HashSet<>();

  TextColumns(List<String> names) {
    this.names = names;
  }

  /** Returns the field in which a column travels. Call it within {@link PgSession#qualifying}. */
  Field field(TypeCatalog types, TableName table, Relation.Attribute column) {
    Field field =
        includes(table, column.name())
            ? ColumnType.TEXT.field(column.name(), !column.notNull())
            : column.field();
    return types.annotate(field, column.type());
  }

  private boolean includes(TableName table, String column) {
    List<String> found =
        Stream.of(column, table + "." + column, table.qualified() + "." + column)
            .filter(names::contains)
            .toList();
    matched.addAll(found);
    return !found.isEmpty();
  }

  void refuseUnmatched() {
    for (String name : names) {
      if (!matched.contains(name)) {
        throw new OutfallException(
            ErrorCode.USAGE, "as-text names \"" + name + "\", and no such column is read");
      }
    }
  }
}
