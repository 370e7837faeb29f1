package dev.outfall.mysql.log;

import dev.outfall.jdbc.schema.SqlText;
import java.util.Optional;

/** Finds what the statements in the log do to the captured tables. */
record BinlogStatements(CapturedTables tables) {

  /** Returns false for one that may have changed rows in ways that the log does not hold. */
  boolean accept(LoggedStatement statement) {
    SqlText sql = statement.sql();
    if (sql.take("SET", "STATEMENT")) {
      while (sql.hasMore() && !sql.take("FOR")) {
        sql.next();
      }
    }
    boolean moves = sql.sees("ALTER", "RENAME");
    boolean rekeys =
        moves
            && (sql.holds("FOREIGN")
                || sql.holds("CONSTRAINT")
                || sql.holds("REFERENCES")
                || sql.holds("RENAME")
                || sql.holds("CHANGE"));
    if (moves) {
      tables.cascades.alter(statement);
    }
    if (sql.sees(
        "INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "SELECT", "DO", "CALL", "WITH", "(")) {
      return !tables.anyLacksTransaction()
          || !(tables.isOurs(statement.database()) || sql.mentions(tables::isOurs));
    } else if (sql.take("TRUNCATE")) {
      sql.take("TABLE");
      table(statement, sql).ifPresent(CapturedTable::truncate);
    } else if (sql.take("ALTER")) {
      alter(statement, sql);
    } else if (sql.take("DROP")) {
      drop(statement, sql);
    } else if (sql.take("RENAME", "TABLE") || sql.take("RENAME", "TABLES")) {
      sql.take("IF", "EXISTS");
      sql.list().forEach(pair -> table(statement, pair).ifPresent(CapturedTable::drop));
      tables.lookForNew();
    } else if (sql.take("CREATE")) {
      boolean replaces = sql.take("OR", "REPLACE");
      if (replaces) {
        drop(statement, sql);
      }
      if (replaces || sql.take("TABLE")) {
        tables.lookForNew();
      }
    }
    if (rekeys
        && (tables.isOurs(statement.database())
            || sql.mentions(tables::isOurs)
            || tables.cascades.reachOtherDatabases())) {
      tables.learnForeignKeys();
    }
    return true;
  }

  private void alter(LoggedStatement statement, SqlText sql) {
    sql.take("ONLINE");
    boolean dropsTwins = sql.take("IGNORE");
    if (!sql.take("TABLE")) {
      return;
    }
    sql.take("IF", "EXISTS");
    Optional<CapturedTable> table = table(statement, sql);
    boolean swaps = sql.holds("WITH", "TABLE") || sql.holds("CONVERT", "TABLE");
    Optional<CapturedTable> swapped = swaps ? tables.mentionedIn(sql) : Optional.empty();
    if (swapped.isPresent()) {
      throw swapped.get().stale("it has swapped rows with a partition");
    } else if (dropsTwins && table.isPresent()) {
      throw table.get().stale("ALTER IGNORE may have removed rows");
    }
    table.ifPresent(each -> new LoggedAlter(each, statement).apply(sql));
    // It may have been renamed, or have become fit to capture.
    tables.lookForNew();
  }

  private void drop(LoggedStatement statement, SqlText sql) {
    boolean database = sql.take("DATABASE") || sql.take("SCHEMA");
    if (database || sql.take("TABLE") || sql.take("TABLES")) {
      sql.take("IF", "EXISTS");
      if (!database) {
        sql.list().forEach(name -> table(statement, name).ifPresent(CapturedTable::drop));
      } else if (tables.isOurs(sql.name())) {
        tables.lackingTransaction().forEach(CapturedTable::drop);
      }
    } else {
      sql.skip("UNIQUE", "FULLTEXT", "SPATIAL");
      if (sql.take("INDEX")) {
        SqlText index = sql.upTo("ON");
        sql.take("ON");
        table(statement, sql).ifPresent(table -> table.dropIndex(index));
      }
    }
  }

  /** Reads a table's name. */
  private Optional<CapturedTable> table(LoggedStatement statement, SqlText sql) {
    String first = sql.name();
    boolean qualified = sql.take(".");
    return Optional.ofNullable(
        tables.find(qualified ? first : statement.database(), qualified ? sql.name() : first));
  }
}
