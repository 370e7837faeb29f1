package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.sink.Alterations;
import dev.outfall.jdbc.sink.Redefinition;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.SinkTypes;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Finds what an existing table needs in order to follow its source. The server commits each ALTER
 * at once, so every clause leaves a table that takes the rows from before the change too.
 */
final class AlterTable {
  private static final int INDEXED_COLUMNS = 8;
  private static final int INDEXED_CHARACTERS = 32;
  private static final Pattern COLLATING =
      Pattern.compile("^( CHARACTER SET \\w+)?( COLLATE \\w+)?");

  private final MysqlSession session;
  private final StoredTable table;
  private final SinkTypes types;
  private final TableDefinition definition;

  AlterTable(MysqlSession session, StoredTable table, SinkTypes types, TableDefinition definition) {
    this.types = types;
    this.session = session;
    this.table = table;
    this.definition = definition;
  }

  /** Returns the one statement that makes all changes that the table lacks, if it lacks any. */
  Optional<String> statement(Alterations<StoredTable.Attribute> wanted) {
    Map<StoredTable.Attribute, Declared> modified = new LinkedHashMap<>();
    wanted
        .widened()
        .forEach(
            (column, field) -> wider(column, field).ifPresent(type -> modified.put(column, type)));
    List<StoredTable.Attribute> relaxed =
        wanted.relaxed().stream().filter(c -> !c.generated() && !c.counts()).toList();
    relaxed.forEach(column -> modified.putIfAbsent(column, column.type()));
    List<String> clauses = new ArrayList<>();
    wanted.added().forEach(field -> clauses.add("ADD COLUMN " + definition.column(field, true)));
    modified.forEach((column, type) -> clauses.add(modify(column, type, relaxed.contains(column))));
    return Optional.of("ALTER TABLE " + table.sql() + " " + String.join(", ", clauses))
        .filter(unused -> !clauses.isEmpty());
  }

  /** Returns the statement for other types and another key. It comes after the renames. */
  String redefining(Redefinition wanted, Resource resource) {
    List<String> clauses = new ArrayList<>();
    wanted
        .lackedByKey(table, resource)
        .forEach(field -> clauses.add("ADD COLUMN " + definition.column(field, false)));
    List<String> key = wanted.key().orElse(List.of());
    for (Field field : resource.fields()) {
      // A key's strings have types that an index can hold.
      if (wanted.retyped().stream().anyMatch(each -> each.getName().equals(field.getName()))
          || (key.contains(field.getName()) && table.column(field.getName()).isPresent())) {
        clauses.add("MODIFY COLUMN " + definition.column(field, field.isNullable()));
      }
    }
    if (wanted.key().isPresent()) {
      if (table.column(TableDefinition.ROW_NUMBER).isPresent()) {
        clauses.add("DROP COLUMN " + TableDefinition.ROW_NUMBER);
      } else if (!table.primaryKey().isEmpty()) {
        clauses.add("DROP PRIMARY KEY");
      }
      if (!key.isEmpty()) {
        clauses.add("ADD " + definition.primaryKey());
      }
    }
    return "ALTER TABLE " + table.sql() + " " + String.join(", ", clauses);
  }

  /** Returns the statement that spares each delete from a table without a key a read of it all. */
  Optional<String> indexForTwins() {
    String columns =
        indexed(
            table.columns().stream()
                .filter(
                    column ->
                        !column.generated() && !column.name().equals(TableDefinition.ROW_NUMBER))
                .filter(
                    c ->
                        c.type().family() != Kind.Family.JSON
                            && c.type().family() != Kind.Family.OPAQUE)
                .filter(column -> !isString(column.type()) || column.type().bytes() > 0)
                .limit(INDEXED_COLUMNS));
    return Optional.of("ALTER TABLE " + table.sql() + " ADD INDEX _outfall_rows (" + columns + ")")
        .filter(
            unused ->
                table.indexes().stream()
                        .allMatch(
                            index -> index.columns().equals(List.of(TableDefinition.ROW_NUMBER)))
                    && !columns.isEmpty());
  }

  /** Returns columns as an index lists them, with only the start of long ones. */
  static String indexed(Stream<StoredTable.Attribute> columns) {
    return columns.map(AlterTable::indexed).collect(joining(", "));
  }

  private static String indexed(StoredTable.Attribute column) {
    Declared type = column.type();
    boolean cut = isString(type) && (type.isLarge() || type.number(0) > INDEXED_CHARACTERS);
    return column.sql() + (cut ? "(" + INDEXED_CHARACTERS + ")" : "");
  }

  private static boolean isString(Declared type) {
    return type.family() == Kind.Family.TEXT || type.family() == Kind.Family.BYTES;
  }

  /**
   * The source's new type may not hold the old values, as when int becomes int unsigned. The type
   * in which the values travel does.
   */
  private Optional<Declared> wider(StoredTable.Attribute column, Field field) {
    Declared now = column.type();
    Declared wanted = keepingCollation(now, definition.type(field));
    if (now.holds(wanted)) {
      return Optional.empty();
    } else if (wanted.holds(now)) {
      return Optional.of(wanted);
    } else if (now.family() == Kind.Family.LABELS && wanted.family() == Kind.Family.TEXT) {
      // The source's new type need hold only the labels that are in use.
      return Optional.of(Declared.of(Kind.TEXT).collated(wanted.collation()));
    } else if (now.family() == Kind.Family.INTEGER && wanted.is(Kind.DOUBLE) && !column.counts()) {
      return Optional.of(holdsHugeIntegers(column) ? Declared.of(Kind.DECIMAL, 65, 30) : wanted);
    }
    return Optional.of(keepingCollation(now, types.natural(field)))
        .filter(type -> now.family() == wanted.family() && type.holds(now))
        .filter(type -> !column.counts() || type.family() == Kind.Family.INTEGER);
  }

  /** A double would round those past 2^53. */
  private boolean holdsHugeIntegers(StoredTable.Attribute column) {
    String sql =
        "SELECT 1 FROM %s WHERE %s NOT BETWEEN -9007199254740992 AND 9007199254740992 LIMIT 1"
            .formatted(table.sql(), column.sql());
    return !session.strings(sql).isEmpty();
  }

  private static Declared keepingCollation(Declared now, Declared type) {
    boolean alike = now.collates() && now.charset().equals(type.charset());
    return alike ? type.collated(now.collation()) : type;
  }

  /** MODIFY drops whatever it does not repeat, so the rest is taken from the table's own DDL. */
  private String modify(StoredTable.Attribute column, Declared type, boolean relaxed) {
    String ddl = new InformationSchema(session).definition(table.sql());
    String head = "\n  " + column.sql() + " " + column.printed();
    int start = ddl.indexOf(head);
    if (start < 0 || type.hidesLabels()) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              "the definition of column \"" + column.name() + "\" is not understood")
          .hint("Alter the column there as it was altered at the source.");
    }
    start += head.length();
    String rest = ddl.substring(start, ddl.indexOf('\n', start)).replaceFirst(",$", "");
    rest = COLLATING.matcher(rest).replaceFirst("");
    if (relaxed) {
      rest = rest.replaceFirst(" NOT NULL", " NULL");
    }
    return "MODIFY COLUMN " + column.sql() + " " + type.sql() + Lexer.MYSQL.withStandardTexts(rest);
  }
}
