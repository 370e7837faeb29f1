package dev.outfall.migrate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.ddl.Dialect;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;

/** The table in which a destination keeps what a migration has done, so that it can go on. */
final class Journal {
  static final TableName TABLE = TableName.of("_outfall_migration");

  /** The points that a migration passes, beside its steps. */
  enum Mark {
    FOLLOWS,
    LOADING,
    LOADED,
    /** A cutover asks the follower to stand still. */
    PAUSE,
    VERIFIED,
    DONE
  }

  private final Dialect dialect;
  private final String migration;

  Journal(Dialect dialect, String migration) {
    this.dialect = dialect;
    this.migration = migration;
  }

  /**
   * Returns the entries in their order, each with its detail. Like all here, it needs a
   * transaction.
   */
  Map<String, String> read(Session session) {
    Map<String, String> entries = new LinkedHashMap<>();
    if (dialect.find(session, TABLE).isPresent()) {
      session
          .query(
              "SELECT entry, detail FROM " + TABLE + " WHERE migration = ? ORDER BY place",
              Session::texts,
              migration)
          .forEach(row -> entries.put(row.get(0), row.get(1)));
    }
    return entries;
  }

  boolean has(Session session, Mark mark) {
    return dialect.find(session, TABLE).isPresent()
        && session
            .first(
                "SELECT entry FROM " + TABLE + " WHERE migration = ? AND entry = ?",
                migration,
                mark.name())
            .isPresent();
  }

  void create(Session session) {
    if (dialect.find(session, TABLE).isEmpty()) {
      session.execute(
          "CREATE TABLE "
              + TABLE
              + " (migration VARCHAR(32), entry VARCHAR(32), place INTEGER NOT NULL, detail TEXT NOT NULL, PRIMARY KEY (migration, entry))");
    }
  }

  void put(Session session, String entry, int place, String detail) {
    remove(session, entry);
    session.update(
        "INSERT INTO " + TABLE + " VALUES (?, ?, ?, ?)", migration, entry, place, detail);
  }

  void remove(Session session, String entry) {
    session.update("DELETE FROM " + TABLE + " WHERE migration = ? AND entry = ?", migration, entry);
  }

  void clear(Session session) {
    session.update("DELETE FROM " + TABLE + " WHERE migration = ?", migration);
  }

  static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString().replace("-", "");
  }
}
