package dev.outfall.mysql.schema;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.ColumnSchema;
import dev.outfall.jdbc.schema.Constraint;
import dev.outfall.jdbc.schema.DatabaseSchema;
import dev.outfall.jdbc.schema.DefinitionParser;
import dev.outfall.jdbc.schema.Expression;
import dev.outfall.jdbc.schema.Functions;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.OwnObject;
import dev.outfall.jdbc.schema.Phase;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.jdbc.schema.TableSchema;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.MysqlSession;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.arrow.vector.types.pojo.Field;

/** Describes tables from SHOW CREATE TABLE, which has what the information schema garbles. */
final class MysqlSchemaReader {
  private static final Functions FUNCTIONS =
      Functions.of(
          Map.of(
              "now",
              Expression.Kind.NOW,
              "utc_timestamp",
              Expression.Kind.NOW_IN_UTC,
              "curdate",
              Expression.Kind.TODAY,
              "uuid",
              Expression.Kind.NEW_UUID,
              "concat",
              Expression.Kind.CONCAT,
              "if",
              Expression.Kind.CASE,
              "lower",
              Expression.Kind.LOWER,
              "lcase",
              Expression.Kind.LOWER,
              "upper",
              Expression.Kind.UPPER,
              "ucase",
              Expression.Kind.UPPER),
          true);
  // For what the catalog has printed, once its texts have the standard's spelling.
  static final Lexer UNESCAPED = Lexer.mysql(true, false);
  private final MysqlSession session;
  private final List<OwnObject> objects = new ArrayList<>();

  MysqlSchemaReader(MysqlSession session) {
    this.session = session;
  }

  DatabaseSchema read(List<Resource> resources) {
    List<TableSchema> tables = resources.stream().map(this::table).toList();
    objects.addAll(new MysqlObjects(session).all(resources));
    DatabaseSchema schema =
        new DatabaseSchema(MysqlDdl.dialect(session), "", FUNCTIONS, tables, objects);
    narrowReferences(schema);
    return schema;
  }

  private TableSchema table(Resource resource) {
    TableSchema table = new TableSchema(resource, Sql.quote(resource.name().name()));
    InformationSchema schema = new InformationSchema(session);
    String printed = schema.definition(table.sql);
    Map<String, Declared> types = new HashMap<>();
    schema
        .columns(List.of(resource.name()))
        .getOrDefault(resource.name(), List.of())
        .forEach(column -> types.put(column.name(), column.type()));
    SqlText sql = UNESCAPED.read(Lexer.MYSQL.withStandardTexts(printed));
    if (!sql.take("CREATE", "TABLE")) {
      throw TableSchema.notATable(resource.name());
    }
    List<String> inline = new ArrayList<>();
    for (SqlText part : sql.parts()) {
      if (part.peek().startsWith("\"")) {
        ColumnSchema column = DefinitionParser.column(part, table);
        describe(table, column, Optional.ofNullable(types.get(column.name)));
        inline.add(part.text());
      } else if (staysInline(table, part.text())) {
        table.constraints.add(DefinitionParser.constraint(part, ""));
        inline.add(part.text());
      } else {
        table.constraints.add(
            DefinitionParser.constraint(part, "ALTER TABLE " + table.sql + " ADD " + part.text()));
      }
    }
    table.definition =
        "CREATE TABLE %s (\n  %s\n) %s"
            .formatted(
                table.sql,
                String.join(",\n  ", inline),
                sql.rest().replaceFirst("^(\\S+) AUTO_INCREMENT=\\d+", "$1"));
    readOptions(table, sql);
    table.columns.stream()
        .filter(column -> column.identity.isPresent() && !leadsAnIndex(table, column))
        .forEach(
            column -> {
              column.identity = OptionalLong.empty();
              column.particulars.add(
                  "AUTO_INCREMENT, anew for each value of the key's earlier columns");
            });
    // MariaDB's json is text with this check.
    for (Constraint.Check check : table.all(Constraint.Check.class)) {
      table.columns.stream()
          .filter(
              column ->
                  check.condition().equals("json_valid(" + Sql.quote(column.name) + ")")
                      && check.source().statement().isEmpty())
          .forEach(
              column -> {
                column.meaning =
                    Optional.of(
                        new ColumnSchema.Meaning(
                            ColumnType.JSON, "NOT " + check.condition(), List.of()));
                column.collation = "";
                table.constraints.remove(check);
              });
    }
    return table;
  }

  /** Rows are stored by their primary key, and a column that numbers them needs an index. */
  private static boolean staysInline(TableSchema table, String text) {
    return text.startsWith("PERIOD ")
        || (DefinitionParser.constraint(UNESCAPED.read(text), "") instanceof Constraint.Index index
            && (index.kind() == Constraint.Index.Kind.PRIMARY
                || index.columns().stream()
                    .limit(1)
                    .flatMap(name -> table.column(name).stream())
                    .anyMatch(column -> column.identity.isPresent())));
  }

  private static boolean leadsAnIndex(TableSchema table, ColumnSchema column) {
    return table.all(Constraint.Index.class).stream()
        .anyMatch(
            index -> index.columns().stream().limit(1).anyMatch(column.name::equalsIgnoreCase));
  }

  private void readOptions(TableSchema table, SqlText options) {
    while (options.hasMore()) {
      if (options.take("AUTO_INCREMENT", "=")) {
        BigInteger next = new BigInteger(options.next());
        table.columns.stream()
            .filter(column -> column.identity.isPresent())
            .forEach(
                column ->
                    column.identity =
                        OptionalLong.of(next.min(BigInteger.valueOf(Long.MAX_VALUE)).longValue()));
        objects.add(
            OwnObject.detail(
                "ALTER TABLE " + table.sql + " AUTO_INCREMENT = " + next, Phase.POSITIONS));
      } else if (options.take("COMMENT", "=")) {
        table.comment = options.name();
      } else if (options.sees("PARTITION", "WITH")) {
        objects.add(OwnObject.withinTable("layout of " + table.name(), options.rest()));
        return;
      } else {
        options.next();
      }
    }
  }

  private void describe(TableSchema table, ColumnSchema column, Optional<Declared> declared) {
    column.field =
        table
            .field(column.name)
            .or(
                () ->
                    declared.map(
                        type -> MysqlType.of(type).asListed().field(column.name, true, false)))
            .orElse(column.field);
    // Under zero-dates=null, a column that has no NULL here has some there.
    column.nullable |=
        table.field(column.name).filter(Field::isNullable).isPresent()
            && column.generated.isEmpty();
    if (column.byDefault.contains("?") && column.byDefault.startsWith("'") && session.mariadb()) {
      objects.add(
          OwnObject.left(
              "any emoji in the default of " + table.name() + "." + column.name,
              column.byDefault,
              "the catalog shows one as a question mark"));
    }
    declared.ifPresent(type -> describe(column, type));
  }

  private static void describe(ColumnSchema column, Declared type) {
    String value = Sql.quote(column.name);
    column.type = type.bare();
    // The other binary collations ignore trailing blanks.
    column.collation =
        type.collation().matches(".*_(nopad|0900)_bin") || type.is(Kind.ENUM)
            ? ""
            : type.collation();
    column.unsigned = !type.sign().isEmpty();
    column.digits =
        type.is(Kind.DECIMAL)
            ? type.numbers()
            : type.family() == Kind.Family.MOMENT || type.is(Kind.TIME)
                ? List.of(type.number(0))
                : List.of();
    column.opaque =
        type.is(Kind.SET)
            || type.family() == Kind.Family.OPAQUE
            || type.is(Kind.INET4)
            || type.is(Kind.INET6);
    if ((type.is(Kind.TINYINT) || type.is(Kind.BIT))
        && type.number(0) == 1
        && column.identity.isEmpty()) {
      means(
          column, ColumnType.BOOLEAN, type.is(Kind.BIT) ? "" : value + " NOT IN (0, 1)", List.of());
    } else if (type.is(Kind.TIME)) {
      means(
          column,
          ColumnType.TIME,
          "TIME_TO_SEC(%1$s) >= 86400 OR %1$s < TIME '00:00:00'".formatted(value),
          List.of());
    } else if (type.is(Kind.ENUM) && !type.hidesLabels()) {
      // A lenient server stores 0 for a wrong label.
      means(column, ColumnType.TEXT, value + " + 0 = 0", type.labels());
    } else if (column.identity.isPresent()) {
      narrow(column);
    }
  }

  /** A column that points at an identity must be able to match it. */
  private static void narrowReferences(DatabaseSchema schema) {
    for (boolean more = true; more; ) {
      more = false;
      for (TableSchema table : schema.tables()) {
        for (Constraint.Reference key : table.all(Constraint.Reference.class)) {
          for (int i = 0; i < key.columns().size(); i++) {
            String theirs = key.parentColumns().get(i);
            if (schema
                .table(key.parent())
                .flatMap(parent -> parent.column(theirs))
                .flatMap(column -> column.meaning)
                .isPresent()) {
              more |=
                  table.column(key.columns().get(i)).filter(MysqlSchemaReader::narrow).isPresent();
            }
          }
        }
      }
    }
  }

  /** Takes an unsigned bigint for a signed one, and says whether that is news. */
  private static boolean narrow(ColumnSchema column) {
    boolean wide = column.meaning.isEmpty() && column.unsigned && column.type.startsWith("bigint");
    if (wide) {
      means(column, ColumnType.INT64, Sql.quote(column.name) + " > " + Long.MAX_VALUE, List.of());
    }
    return wide;
  }

  private static void means(
      ColumnSchema column, ColumnType type, String misfit, List<String> labels) {
    column.meaning = Optional.of(new ColumnSchema.Meaning(type, misfit, labels));
  }
}
