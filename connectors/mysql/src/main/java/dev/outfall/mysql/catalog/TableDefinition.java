package dev.outfall.mysql.catalog;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Alterations;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.mysql.catalog.InformationSchema.Index;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.arrow.vector.types.pojo.Field;

/** The table that a resource would get, within the server's limits on rows and keys. */
public final class TableDefinition {

  // These two leave room for the columns of fixed width, and for the key.
  private static final int ROW_BYTES = 48_000;
  private static final int PAGE_BYTES = 4_900;
  private static final int KEY_BYTES = 3_072;
  // InnoDB never moves a value out of its page unless its type allows more than this.
  private static final int ALWAYS_IN_PAGE = 255;
  private static final int POINTER_BYTES = 42;
  private static final int WIDEST_FIXED = 32;
  private static final int LONGEST_NAME = 64;

  /** The hidden key of a table that has none, on a server that demands one. */
  public static final String ROW_NUMBER = "_outfall_row";

  private final SinkTypes types;
  private final List<Field> fields;
  private final List<String> key;
  private final Map<String, Declared> declared = new HashMap<>();
  private final Map<String, Long> prefixes = new HashMap<>();

  public TableDefinition(SinkTypes types, Resource resource, WritePolicy policy) {
    this.types = types;
    fields = new ArrayList<>(resource.fields());
    if (policy.softDelete()) {
      fields.add(Alterations.DELETED_AT);
    }
    key = Sql.keyOf(resource, policy);
    long row =
        fields.stream()
            .filter(field -> key.contains(field.getName()))
            .map(types::natural)
            .mapToLong(type -> type.is(Kind.VARCHAR) ? type.bytes() : 0)
            .sum();
    long page = (long) POINTER_BYTES * fields.size();
    for (Field field : fields) {
      Declared type = types.own(field).orElse(null);
      if (type == null) {
        type = types.natural(field);
        if (type.is(Kind.VARCHAR) && !key.contains(field.getName())) {
          long inPage = type.bytes() <= ALWAYS_IN_PAGE ? type.bytes() : 0;
          if (row + type.bytes() > ROW_BYTES
              || (inPage > POINTER_BYTES && page + inPage > PAGE_BYTES)) {
            type = Declared.of(Kind.LONGTEXT).collated(type.collation());
          } else {
            row += type.bytes();
            page += inPage;
          }
        }
      } else if (key.contains(field.getName()) && policy.softDelete()) {
        // A marked row stays, so "a" and the "A" that took its place must both fit.
        type = type.collated(types.exactCollation());
      }
      declared.put(field.getName(), type);
    }
    fitKey(resource);
  }

  /** Refuses, as a bad row, a name that no table can have. */
  public static String tableName(TableName table) {
    String name = table.toString();
    Sql.requireTableName(name);
    // The name of its file spends up to five bytes on a character.
    if (!isName(name) || name.replaceAll("\\W", "?????").length() > 250) {
      throw new OutfallException(ErrorCode.BAD_ROW, unfit(name))
          .hint("Choose another with --into.");
    }
    return name;
  }

  /** Refuses columns that the server could not name, or could not tell apart. */
  public static void checkColumns(Resource resource) {
    ColumnMatch.refuseCollisions(resource, name -> name.toLowerCase(Locale.ROOT));
    for (Field field : resource.fields()) {
      if (!isName(field.getName())) {
        throw new OutfallException(ErrorCode.UNSUPPORTED, unfit(field.getName()))
            .hint("Give the column another with --rename.");
      }
    }
  }

  public Declared type(Field field) {
    return declared.getOrDefault(field.getName(), types.natural(field));
  }

  /** Returns a column's name and type, for CREATE or ADD. */
  public String column(Field field, boolean nullable) {

    return "%s %s %s%s"
        .formatted(
            Sql.quote(field.getName()),
            type(field).sql(),
            nullable ? "NULL" : "NOT NULL",
            comment(field).isEmpty() ? "" : " COMMENT " + Sql.literal(comment(field)));
  }

  /** Says what a column holds where its type does not. */
  private String comment(Field field) {
    boolean array =
        ColumnType.of(field) == ColumnType.JSON && FieldNote.ARRAY_OF.of(field).isPresent();
    return isUtc(field) ? StoredTable.UTC : array ? StoredTable.JSON_ARRAY : "";
  }

  /** Describes the table as the catalog will, once it has been made. */
  public StoredTable planned(String name) {
    List<StoredTable.Attribute> columns = new ArrayList<>();
    for (Field field : fields) {
      boolean nullable = field.isNullable() && !key.contains(field.getName());
      Declared type = type(field);
      columns.add(
          new StoredTable.Attribute(
              field.getName(), type, type.bare(), nullable, false, "", comment(field)));
    }
    Index primary = new Index(Index.PRIMARY, true, key);
    return new StoredTable(name, columns, key.isEmpty() ? List.of() : List.of(primary), false);
  }

  public String creation(String name) {
    return creation(name, false);
  }

  /** With {@code numbered}, a table without a key gets {@link #ROW_NUMBER}. */
  public String creation(String name, boolean numbered) {
    StringJoiner parts = new StringJoiner(", ");
    fields.forEach(f -> parts.add(column(f, f.isNullable() && !key.contains(f.getName()))));
    if (!key.isEmpty()) {
      parts.add(primaryKey());
    } else if (numbered) {
      parts.add(ROW_NUMBER + " BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY");
    }
    return "CREATE TABLE %s (%s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC COLLATE=%s"
        .formatted(Sql.quote(name), parts, types.exactCollation());
  }

  public String primaryKey() {
    return key.stream()
        .map(c -> Sql.quote(c) + (prefixes.containsKey(c) ? "(" + prefixes.get(c) + ")" : ""))
        .collect(joining(", ", "PRIMARY KEY (", ")"));
  }

  /** Shares out an index's bytes among the key's strings, the shortest first. */
  private void fitKey(Resource resource) {
    List<Field> strings =
        key.stream()
            .map(name -> resource.fields().get(resource.indexOf(name)))
            .filter(f -> Set.of(Kind.Family.TEXT, Kind.Family.BYTES).contains(type(f).family()))
            .sorted((a, b) -> Long.compare(type(a).bytes(), type(b).bytes()))
            .toList();
    long left = KEY_BYTES - (long) WIDEST_FIXED * (key.size() - strings.size());
    for (int i = 0; i < strings.size(); i++) {
      Field field = strings.get(i);
      Declared type = type(field);
      long bytes = Math.min(type.bytes(), left / (strings.size() - i));
      long length = bytes / type.characterBytes();
      left -= bytes;
      if (type.isLarge() && types.own(field).isEmpty()) {
        declared.put(
            field.getName(),
            Declared.of(type.collates() ? Kind.VARCHAR : Kind.VARBINARY, (int) length)
                .collated(type.collation()));
      } else if (type.isLarge() || bytes < type.bytes()) {
        prefixes.put(field.getName(), length);
      }
    }
  }

  private boolean isUtc(Field field) {
    return ColumnType.of(field) == ColumnType.INSTANT && type(field).is(Kind.DATETIME);
  }

  private static boolean isName(String name) {
    return !name.isEmpty()
        && name.length() <= LONGEST_NAME
        && !Character.isWhitespace(name.charAt(name.length() - 1))
        && name.chars().noneMatch(c -> Character.isSurrogate((char) c));
  }

  private static String unfit(String name) {
    return "the name \"%s\" is empty or longer than the server allows, ends in a space, or holds a character such as an emoji"
        .formatted(name);
  }
}
