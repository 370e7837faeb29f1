package dev.outfall.mysql.log;

import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.mysql.catalog.ColumnDefinition;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.source.Catalog;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Follows one ALTER TABLE of a captured table. What it does not understand, it never passes over.
 */
final class LoggedAlter {
  private static final String[] NOT_COLUMNS = {
    "INDEX",
    "KEY",
    "UNIQUE",
    "FULLTEXT",
    "SPATIAL",
    "CONSTRAINT",
    "FOREIGN",
    "CHECK",
    "PRIMARY",
    "PARTITION"
  };
  private static final String[] HARMLESS =
      ("ALGORITHM ANALYZE AUTO_INCREMENT CHARACTER CHARSET CHECK COALESCE COLLATE COMMENT"
              + " COMPRESSION DEFAULT DISABLE ENABLE ENCRYPTION ENGINE FORCE KEY_BLOCK_SIZE LOCK"
              + " OPTIMIZE ORDER PARTITION REBUILD REMOVE REORGANIZE ROW_FORMAT STATS_AUTO_RECALC"
              + " STATS_PERSISTENT STATS_SAMPLE_PAGES TABLESPACE WITHOUT")
          .split(" ", -1);

  private final CapturedTable table;
  private final LoggedStatement statement;
  private final Optional<Catalog.Table> now;
  private final List<MysqlColumn> columns;
  private final Map<String, Optional<Object>> added = new LinkedHashMap<>();
  private final Map<String, String> renames = new LinkedHashMap<>();
  // The columns that a clause other than ADD gives a definition or a default.
  private final Set<String> redefined = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);

  LoggedAlter(CapturedTable table, LoggedStatement statement) {
    this.table = table;
    this.statement = statement;
    now = table.altered();
    columns = new ArrayList<>(table.columns());
  }

  /** Takes what follows the table's name. */
  void apply(SqlText sql) {
    if (sql.take("WAIT")) {
      sql.next();
    }
    sql.take("NOWAIT");
    if (table.cascaded && (sql.holds("DROP", "FOREIGN") || sql.holds("DROP", "CONSTRAINT"))) {
      throw table.stale("a foreign key that may have changed its rows was dropped");
    }
    if (table.cascaded && sql.holds("REFERENCES")) {
      table.unknownValues("it has gained a foreign key that earlier deletes did not pass");
    }
    table.cascaded |=
        sql.holds("REFERENCES")
            && (sql.holds("CASCADE") || sql.holds("SET", "NULL"))
            && !table.origin.readiness().logsCascades();
    if (sql.holds("PRIMARY")) {
      table.unknownValues("its key has been altered");
    }
    // Only a list of values may shrink.
    if (sql.holds("REORGANIZE", "PARTITION") && sql.holds("VALUES", "IN")) {
      throw table.stale("its partitions were reorganized, and may have lost rows");
    }
    try {
      sql.list().forEach(this::clause);
    } finally {
      renames.forEach(table::rename);
    }
    if (added.keySet().stream().anyMatch(redefined::contains)) {
      table.unknownValues("one statement has added a column and altered it");
    }
    if (!columns.equals(table.columns()) || !added.isEmpty()) {
      table.bind(columns, added);
    }
  }

  private void clause(SqlText sql) {
    if (sql.take("DROP", "PARTITION")
        || sql.sees("TRUNCATE", "DISCARD", "IMPORT")
        || sql.take("CONVERT", "PARTITION")) {
      throw table.stale("a partition or its tablespace has lost or gained rows");
    } else if (sql.take("ADD")) {
      if (isOfColumn(sql)) {
        boolean ifAbsent = sql.take("IF", "NOT", "EXISTS");
        (sql.sees("(") ? sql.bracketed().list() : List.of(sql))
            .forEach(each -> add(each, ifAbsent));
      }
    } else if (sql.take("DROP")) {
      if (isOfColumn(sql)) {
        sql.take("IF", "EXISTS");
        MysqlColumn.find(columns, sql.name()).map(this::touched).ifPresent(columns::remove);
      } else if (sql.take("INDEX") || sql.take("KEY") || sql.take("CONSTRAINT")) {
        table.dropIndex(sql);
      }
    } else if (sql.take("ALTER")) {
      sql.take("COLUMN");
      sql.take("IF", "EXISTS");
      redefined.add(sql.name());
    } else if (sql.sees("MODIFY", "CHANGE")) {
      boolean renames = sql.next().equalsIgnoreCase("CHANGE");
      sql.take("COLUMN");
      sql.take("IF", "EXISTS");
      redefined.add(sql.peekName());
      MysqlColumn.find(columns, renames ? sql.name() : sql.peekName())
          .ifPresent(old -> modify(renamed(touched(old), sql.peekName()), sql));
    } else if (sql.take("RENAME")) {
      if (sql.take("COLUMN")) {
        sql.take("IF", "EXISTS");
        Optional<MysqlColumn> old = MysqlColumn.find(columns, sql.name());
        sql.take("TO");
        old.ifPresent(column -> renamed(touched(column), sql.name()));
      } else if (!sql.sees("INDEX", "KEY")) {
        table.drop();
      }
    } else if (sql.hasMore() && !sql.sees(HARMLESS)) {
      table.unknownColumns("ALTER TABLE may have changed its values");
    }
  }

  private static boolean isOfColumn(SqlText sql) {
    return sql.take("COLUMN") || !(sql.sees(NOT_COLUMNS) || sql.take("VECTOR", "INDEX"));
  }

  private void add(SqlText sql, boolean ifAbsent) {
    String name = sql.peekName();
    boolean exists = MysqlColumn.find(columns, name).isPresent();
    if (exists && ifAbsent) {
      return;
    }
    Optional<ColumnDefinition> definition = exists ? Optional.empty() : read(sql);
    if (definition.isEmpty()) {
      table.unknownColumns("it has gained the column \"" + name + "\", with values");
      return;
    }
    MysqlColumn column = collated(definition.get().column(), "");
    definition.get().place(column, columns, columns.size());
    if (!table.subscription.history()) {
      try {
        added.put(
            name, definition.get().earlierValue(table.origin.forms().field(table.name, column)));
      } catch (ColumnDefinition.NotConstant e) {
        table.unknownValues("its earlier rows have gained values in the column \"" + name + "\"");
      }
    }
  }

  private Optional<ColumnDefinition> read(SqlText sql) {
    return ColumnDefinition.read(sql).filter(unused -> !statement.isForeign());
  }

  /** A change of it shows that the catalog may not have told its collation of the time. */
  private MysqlColumn touched(MysqlColumn column) {
    if (table.guessed.contains(column.name())
        && !table.origin.logsNames()
        && table.origin.session().mariadb()) {
      throw table.stale(
          "the column \""
              + column.name()
              + "\" was altered twice, and the log lacks its character set");
    } else if (table.guessed.contains(column.name()) && table.guessedLeniently) {
      table.unknownValues("ALTER TABLE may have changed the values of \"" + column.name() + "\"");
    }
    return column;
  }

  private MysqlColumn renamed(MysqlColumn old, String name) {
    if (name.equals(old.name())) {
      return old;
    } else if (renames.containsValue(old.name())
        || table.columns().stream()
            .anyMatch(other -> !other.equals(old) && other.name().equalsIgnoreCase(name))) {
      table.unknownColumns("another column has taken the name \"" + name + "\"");
      return old;
    }
    MysqlColumn column = new MysqlColumn(name, old.type(), old.nullable());
    columns.set(columns.indexOf(old), column);
    renames.put(old.name(), name);
    return column;
  }

  private void modify(MysqlColumn old, SqlText sql) {
    Optional<ColumnDefinition> definition =
        read(sql).filter(each -> each.column().name().equals(old.name()));
    if (definition.isEmpty()) {
      table.unknownColumns("the column \"" + old.name() + "\" has been renamed or redefined");
      return;
    }
    MysqlColumn defined = collated(definition.get().column(), old.type().collation());
    MysqlType type = defined.type();
    // A column of the primary key stays NOT NULL without a word.
    boolean keyed = now.map(Catalog.Table::key).orElse(table.key()).contains(old.name());
    MysqlColumn column =
        new MysqlColumn(old.name(), type, keyed ? old.nullable() : defined.nullable());
    boolean tightened = old.nullable() && !column.nullable();
    boolean mayNotFit =
        tightened
            || (!definition.get().declared().sign().isEmpty() && !old.type().unsigned())
            || type.kind().family != old.type().kind().family
            || !type.charset().equals(old.type().charset());
    boolean forced =
        (mayNotFit && !statement.strict())
            || (tightened && type.kind() == Kind.TIMESTAMP)
            || definition.get().hasHiddenLimits();
    boolean labelsUnknown = type.kind() != definition.get().column().type().kind();
    // Any type that is not wider is the engine's to refuse.
    if (forced
        || labelsUnknown
        || definition.get().isComputed()
        || (type.covers(old.type()) && type.respells(old.type()))) {
      table.unknownValues("ALTER TABLE may have changed the values of \"" + old.name() + "\"");
    }
    int place = columns.indexOf(old);
    columns.remove(place);
    definition.get().place(column, columns, place);
  }

  /** A statement may leave the collation to the table, so it is taken from the catalog. */
  private MysqlColumn collated(MysqlColumn column, String otherwise) {
    String collation =
        now.flatMap(found -> MysqlColumn.find(found.columns(), column.name()))
            .map(found -> found.type().collation())
            .orElse(otherwise);

    if (column.type().kind().collates() && !column.type().kind().hasLabels()) {
      table.guessed.add(column.name());
      table.guessedLeniently |= !statement.strict();
    }
    return column.withType(column.type().asListed().collated(collation));
  }
}
