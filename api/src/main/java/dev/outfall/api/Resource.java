package dev.outfall.api;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * One table, file set or stream.
 *
 * @param fields its columns, each of a {@link ColumnType}
 * @param key the names of the columns that identify a row; empty if none do
 */
public record Resource(TableName name, List<Field> fields, List<String> key) {
  public Resource {
    fields = List.copyOf(fields);
    key = List.copyOf(key);
    Set<String> names = new LinkedHashSet<>();
    for (Field field : fields) {
      if (!names.add(field.getName())) {
        throw new OutfallException(
                ErrorCode.CONFLICT, "two columns are named \"" + field.getName() + "\"")
            .hint("Give each column a name of its own.")
            .about(name);
      }
    }
    for (String column : key) {
      if (!names.contains(column)) {
        throw new OutfallException(
                ErrorCode.USAGE, name + " has no column \"" + column + "\" to use as a key")
            .hint(Spelling.suggest(column, names) + "Name its columns in --key.")
            .about(name);
      }
    }
    if (Set.copyOf(key).size() < key.size()) {
      throw new OutfallException(ErrorCode.USAGE, "the key " + key + " names a column twice");
    }
  }

  /** Makes a resource without a key. */
  public static Resource of(String name, Field... fields) {
    return new Resource(TableName.of(name), List.of(fields), List.of());
  }

  public Schema schema() {
    return new Schema(fields);
  }

  /** Returns the position of a column, or -1. */
  public int indexOf(String column) {
    for (int i = 0; i < fields.size(); i++) {
      if (fields.get(i).getName().equals(column)) {
        return i;
      }
    }
    return -1;
  }

  /** Finds the column that a user names as {@code table.column}, or by its bare name. */
  public Optional<String> column(String written) {
    String own = name + ".";
    return Stream.of(written, written.startsWith(own) ? written.substring(own.length()) : written)
        .filter(column -> indexOf(column) >= 0)
        .findFirst();
  }

  public Resource withName(TableName other) {
    return new Resource(other, fields, key);
  }

  /** Keeps some columns, and the key if it is among them. */
  public Resource withOnly(Set<String> columns) {
    return new Resource(
        name,
        fields.stream().filter(field -> columns.contains(field.getName())).toList(),
        columns.containsAll(key) ? key : List.of());
  }

  public Resource withKey(List<String> columns) {
    return new Resource(name, fields, columns);
  }
}
