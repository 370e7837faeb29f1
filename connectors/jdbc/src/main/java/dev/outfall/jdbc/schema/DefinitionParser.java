package dev.outfall.jdbc.schema;

import dev.outfall.jdbc.schema.Constraint.Index;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads the parts of CREATE TABLE and CREATE INDEX, as the catalogs of all dialects print them. */
public final class DefinitionParser {
  private static final String[] CLAUSES = {
    "CONSTRAINT",
    "PRIMARY",
    "NOT",
    "NULL",
    "UNIQUE",
    "CHECK",
    "DEFAULT",
    "COLLATE",
    "REFERENCES",
    "GENERATED",
    "AS",
    "AUTO_INCREMENT",
    "AUTOINCREMENT",
    "COMMENT",
    "ON",
    "INVISIBLE",
    "SRID"
  };

  private DefinitionParser() {}

  /** Reads a column, and adds it to its table with the constraints that it declares. */
  public static ColumnSchema column(SqlText sql, TableSchema table) {
    ColumnSchema column = new ColumnSchema(sql.name());
    column.type = sql.upTo(CLAUSES).standard();
    List<String> own = List.of(column.name);
    for (String name = ""; sql.hasMore(); ) {
      Constraint.Source inline = new Constraint.Source(name, sql.text(), "", true);
      name = "";
      if (sql.take("CONSTRAINT")) {
        name = sql.name();
      } else if (sql.take("PRIMARY", "KEY")) {
        Set<String> descending = sql.take("DESC") ? Set.copyOf(own) : Set.of();
        table.constraints.add(new Index(inline, Index.Kind.PRIMARY, own, descending));
      } else if (sql.take("UNIQUE")) {
        table.constraints.add(new Index(inline, Index.Kind.UNIQUE, own, Set.of()));
      } else if (sql.take("CHECK")) {
        table.constraints.add(new Constraint.Check(inline, sql.bracketed().standard()));
      } else if (sql.take("REFERENCES")) {
        table.constraints.add(reference(sql, own, unused -> inline));
      } else if (sql.take("NOT", "NULL")) {
        column.nullable = false;
      } else if (sql.take("DEFAULT")) {
        String first = sql.sees("(") ? "" : sql.next();
        column.byDefault =
            first.equalsIgnoreCase("NULL") ? "" : first + sql.upTo(CLAUSES).standard();
      } else if (sql.take("COLLATE")) {
        column.collation = sql.name();
      } else if (sql.take("AS")) {
        column.generated = sql.bracketed().standard();
      } else if (sql.take("COMMENT")) {
        column.comment = sql.name();
      } else if (sql.take("AUTO_INCREMENT") || sql.take("AUTOINCREMENT")) {
        column.identity = OptionalLong.of(1);
      } else if (sql.sees(
          "NULL", "ASC", "GENERATED", "ALWAYS", "STORED", "VIRTUAL", "PERSISTENT")) {
        sql.next();
      } else {
        column.particulars.add((sql.next() + " " + sql.upTo(CLAUSES).standard()).strip());
      }
    }
    table.columns.add(column);
    return column;
  }

  /**
   * Reads a constraint of a table, if that is what comes.
   *
   * @param statement adds it to its table; empty if the table's definition has it
   */
  public static Constraint constraint(SqlText sql, String statement) {
    String name = sql.take("CONSTRAINT") ? sql.name() : "";
    Function<Boolean, Constraint.Source> source =
        plain -> new Constraint.Source(name, sql.text(), statement, plain);
    if (sql.take("CHECK")) {
      String condition = sql.bracketed().standard();
      sql.take("NOT", "VALID");
      return new Constraint.Check(source.apply(!sql.hasMore()), condition);
    } else if (sql.take("FOREIGN", "KEY")) {
      List<String> columns = names(sql.bracketed());
      sql.take("REFERENCES");
      return reference(sql, columns, more -> source.apply(!more));
    }
    Index.Kind kind =
        sql.take("PRIMARY")
            ? Index.Kind.PRIMARY
            : sql.take("UNIQUE") ? Index.Kind.UNIQUE : Index.Kind.PLAIN;
    boolean plain = sql.take("KEY") || sql.sees("(");
    SqlText named = sql.upTo("(");
    String own = named.hasMore() && plain ? named.name() : name;
    return index(sql, kind, new Constraint.Source(own, sql.text(), statement, plain));
  }

  /** Reads CREATE INDEX. */
  public static Index index(SqlText sql) {
    sql.take("CREATE");
    Index.Kind kind = sql.take("UNIQUE") ? Index.Kind.UNIQUE : Index.Kind.PLAIN;
    sql.take("INDEX");
    String name = sql.name();
    sql.upTo("USING", "(");
    sql.take("USING", "btree");
    boolean plain = !sql.upTo("(").hasMore();
    return index(sql, kind, new Constraint.Source(name, sql.text(), sql.text(), plain));
  }

  private static Index index(SqlText sql, Index.Kind kind, Constraint.Source source) {
    List<String> columns = new ArrayList<>();
    Set<String> descending = new HashSet<>();
    boolean plain = source.plain();
    for (SqlText item : sql.bracketed().list()) {
      String name = item.sees("(") ? "" : item.name();
      // An index on the beginning of a value serves the same searches as one on all of it.
      if (item.sees("(")
          && !(item.bracketed().text().matches("\\d+") && kind == Index.Kind.PLAIN)) {
        name = "";
      }
      if (!item.take("ASC") && item.take("DESC")) {
        descending.add(name);
      }
      item.take("AUTOINCREMENT");
      plain &= !name.isEmpty() && !item.hasMore();
      columns.add(name);
    }
    while (sql.take("USING") || sql.take("COMMENT")) {
      sql.next();
    }
    return new Index(
        new Constraint.Source(
            source.name(), source.text(), source.statement(), plain && !sql.hasMore()),
        kind,
        columns,
        descending);
  }

  /** Takes what makes the source, given whether something follows that was not understood. */
  private static Constraint.Reference reference(
      SqlText sql, List<String> columns, Function<Boolean, Constraint.Source> source) {
    List<String> parent = sql.path();
    List<String> parentColumns = names(sql.bracketed());
    List<String> actions = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      for (String event : List.of("DELETE", "UPDATE")) {
        Stream.of("CASCADE", "RESTRICT", "SET NULL", "SET DEFAULT", "NO ACTION")
            .map(action -> "ON " + event + " " + action)
            .filter(clause -> sql.take(clause.split(" ", -1)))
            .forEach(actions::add);
      }
    }
    boolean deferred =
        !sql.take("NOT", "DEFERRABLE") && sql.take("DEFERRABLE", "INITIALLY", "DEFERRED");
    sql.take("DEFERRABLE", "INITIALLY", "IMMEDIATE");
    sql.take("NOT", "VALID");
    return new Constraint.Reference(
        source.apply(sql.hasMore()), columns, parent, parentColumns, actions, deferred);
  }

  private static List<String> names(SqlText list) {
    return list.list().stream().map(SqlText::name).toList();
  }
}
