package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Causes;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the foreign keys of existing tables. The server checks them row by row, in whatever order
 * tables arrive, and its cascades reach tables outside the run. So its checks are off for such a
 * table, the values that a write touches are noted, and they are checked when all is written.
 */
final class References {
  private static final String KEYS =
      """
      SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA,
        REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
      FROM information_schema.KEY_COLUMN_USAGE
      WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'performance_schema', 'information_schema')
        AND REFERENCED_TABLE_NAME IS NOT NULL
        AND (TABLE_SCHEMA = DATABASE() OR REFERENCED_TABLE_SCHEMA = DATABASE())
      ORDER BY ORDINAL_POSITION""";

  private final WriteSession session;
  private final String database;
  private final Set<String> written = ConcurrentHashMap.newKeySet();
  private final List<ForeignKey> keys;
  private final Set<ForeignKey> noted = new LinkedHashSet<>();
  private final Set<ForeignKey> doubted = new LinkedHashSet<>();

  /** Takes the session of the epoch's transaction, and reads the catalog on it. */
  References(WriteSession session, String database) {
    this.session = session;
    this.database = database;
    Map<List<String>, ForeignKey> found = new LinkedHashMap<>();
    session.sql.query(
        KEYS,
        row -> {
          String child = name(row.getString(1), row.getString(2));
          String parent = name(row.getString(5), row.getString(6));
          ForeignKey key =
              found.computeIfAbsent(
                  List.of(child, row.getString(3)),
                  unused -> new ForeignKey(child, new ArrayList<>(), parent, new ArrayList<>()));
          key.columns().add(row.getString(4));
          return key.parentColumns().add(row.getString(7));
        });
    keys = List.copyOf(found.values());
  }

  /** Returns the keys of a table that the run writes. */
  Watch watch(Target target) {
    String table = name(database, target.table.name());
    written.add(table);
    return new Watch(
        this,
        keys.stream().filter(key -> key.child().equals(table)).toList(),
        keys.stream().filter(key -> key.parent().equals(table)).toList());
  }

  /**
   * The foreign keys of one table, which hear of each write to it.
   *
   * @param outgoing those of which it is the child
   */
  record Watch(@Nullable References all, List<ForeignKey> outgoing, List<ForeignKey> incoming) {
    static final Watch NONE = new Watch(null, List.of(), List.of());

    boolean isEmpty() {
      return outgoing.isEmpty() && incoming.isEmpty();
    }

    /** Comes before rows go that are not named one by one. */
    void doubtAll() {
      incoming.forEach(key -> requireNonNull(all).doubted.add(key));
    }

    /** Comes before the rows {@code t} go, or change in all but some columns. */
    void leaving(String from, String where, Set<String> staying) {
      for (ForeignKey key : incoming) {
        if (!staying.containsAll(key.parentColumns())) {
          requireNonNull(all).note(key, Sql.list("t.", key.parentColumns()), from, where);
        }
      }
    }

    /** Comes after rows have arrived, and refuses one whose parent the run cannot bring. */
    void arrived(String from, String alias, String where, Predicate<String> known) {
      for (ForeignKey key : outgoing) {
        References references = requireNonNull(all);
        if (!key.columns().stream().allMatch(known)) {
          references.doubted.add(key);
        } else if (references.written.contains(key.parent())) {
          references.note(key, Sql.list(alias + ".", key.columns()), from, where);
        } else {
          references.refuseOrphans(key, from, alias, where, ErrorCode.BAD_ROW);
        }
      }
    }
  }

  boolean involve(String table) {
    String name = name(database, table);
    return keys.stream().anyMatch(key -> key.child().equals(name) || key.parent().equals(name));
  }

  /** Refuses an epoch that leaves a row without its parent. */
  void check() {
    for (ForeignKey key : doubted) {
      refuseOrphans(key, key.child() + " AS c", "c", "TRUE", ErrorCode.CONFLICT);
    }
    for (ForeignKey key : noted) {
      if (!doubted.contains(key)) {
        String from =
            "(SELECT DISTINCT %s FROM %s) AS n JOIN %s AS c ON %s"
                .formatted(
                    Sql.list(key.parentColumns()),
                    notes(key),
                    key.child(),
                    Sql.equal("n", key.parentColumns(), "c", key.columns()));
        refuseOrphans(key, from, "c", "TRUE", ErrorCode.CONFLICT);
      }
      session.sql.execute("DROP TEMPORARY TABLE " + notes(key));
    }
    noted.clear();
    doubted.clear();
  }

  private void note(ForeignKey key, String values, String from, String where) {
    if (doubted.contains(key)) {
      return;
    } else if (noted.add(key)) {
      // A server may demand a primary key even of a temporary table.
      session.sql.execute(
          """
          CREATE TEMPORARY TABLE %s (%s BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB
          SELECT %s FROM (SELECT 1) AS one LEFT JOIN %s AS p ON FALSE LIMIT 0"""
              .formatted(
                  notes(key), Scratch.LINE, Sql.list("p.", key.parentColumns()), key.parent()));
    }
    session.change(
        "INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s"
            .formatted(notes(key), Sql.list(key.parentColumns()), values, from, where));
  }

  /** The read locks, so that it sees what others have committed and keeps the parents there. */
  private void refuseOrphans(
      ForeignKey key, String from, String alias, String where, ErrorCode code) {
    String values = Sql.list(alias + ".", key.columns());
    Optional<String> orphan =
        session.sql.first(
            """
            SELECT CONCAT_WS(', ', %s) FROM %s LEFT JOIN %s AS p ON %s
            WHERE %s AND CONCAT(%1$s) IS NOT NULL AND p.%s <=> NULL LIMIT 1 LOCK IN SHARE MODE"""
                .formatted(
                    values,
                    from,
                    key.parent(),
                    Sql.equal(alias, key.columns(), "p", key.parentColumns()),
                    where,
                    Sql.quote(key.parentColumns().get(0))));
    if (orphan.isPresent()) {
      throw new OutfallException(
              code,
              "a row of %s would point at (%s)=(%s), which %s would not hold"
                  .formatted(
                      key.child(),
                      String.join(", ", key.parentColumns()),
                      Causes.shorten(orphan.get()),
                      key.parent()))
          .hint("Write both tables in one run, or remove the rows that point there first.");
    }
  }

  private String notes(ForeignKey key) {
    return "_outfall_rows_" + keys.indexOf(key);
  }

  private String name(String schema, String table) {
    return Sql.quote(session.sql.fold(schema)) + "." + Sql.quote(session.sql.fold(table));
  }
}
