package dev.outfall.jdbc.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps foreign keys whole. A server checks them row by row, in whatever order tables arrive, and
 * its cascades reach tables outside the run. So its checks are off, the values that a write touches
 * are noted, and they are checked when all is written.
 */
public abstract class References {
  private final Session session;
  private final List<ForeignKey> keys;
  private final boolean namesRows;
  // The tables of the run, as the keys name them.
  private final Map<String, TableName> written = new ConcurrentHashMap<>();
  private final Set<ForeignKey> noted = new LinkedHashSet<>();
  private final Set<ForeignKey> doubted = new LinkedHashSet<>();
  // Those that had orphans before the epoch, which it may bring again.
  private final Set<ForeignKey> excused = new HashSet<>();

  /**
   * Takes the session of the epoch's transaction.
   *
   * @param namesRows whether an orphan is to fail its own write where that can be told at once
   */
  protected References(Session session, List<ForeignKey> keys, boolean namesRows) {
    this.session = session;
    this.keys = keys;
    this.namesRows = namesRows;
  }

  /** Makes an empty temporary table with some of a table's columns, unless it exists. */
  protected abstract void createLike(String name, String table, List<String> columns);

  /** Returns the condition that a child's value points at a parent's. */
  protected String pointsAt(ForeignKey key, int column, String child, String parent) {
    return parent + " = " + child;
  }

  /** The same, in a form by which an index finds the children of a noted value. */
  protected String isNoted(ForeignKey key, int column, String child, String note) {
    return note + " = " + child;
  }

  /** Returns the keys of a table that the run writes, which is named as they name it. */
  public final Watch watch(String table, TableName resource) {
    written.put(table, resource);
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
  public record Watch(
      @Nullable References all, List<ForeignKey> outgoing, List<ForeignKey> incoming) {
    public static final Watch NONE = new Watch(null, List.of(), List.of());

    public boolean isEmpty() {
      return outgoing.isEmpty() && incoming.isEmpty();
    }

    /** Whether a write must be staged, so that its values can be noted. */
    public boolean needsRows(WritePolicy policy) {
      return switch (policy.mode()) {
        case REPLACE -> !outgoing.isEmpty() && requireNonNull(all).namesRows;
        case APPEND -> !outgoing.isEmpty();
        default -> !isEmpty();
      };
    }

    /** Comes before rows go that are not named one by one. */
    void doubtAll() {
      outgoing.forEach(key -> requireNonNull(all).doubt(key));
      incoming.forEach(key -> requireNonNull(all).doubt(key));
    }

    /** Comes after such rows have arrived. */
    void doubtParents() {
      outgoing.forEach(key -> requireNonNull(all).doubted.add(key));
    }

    /** Comes before the rows {@code t} go, or change in all but some columns. */
    void leaving(String from, String where, List<String> staying) {
      for (ForeignKey key : incoming) {
        if (!staying.containsAll(key.parentColumns())) {
          requireNonNull(all).note(key, Sql.list("t.", key.parentColumns()), from, where);
        }
      }
    }

    /**
     * Comes before the rows {@code s} arrive, and refuses one whose parent the run cannot bring.
     *
     * @param changing gives the condition for the rows that bring new values in some columns
     * @param known whether the rows have some columns
     */
    void arriving(
        String from, Function<List<String>, String> changing, Predicate<List<String>> known) {
      for (ForeignKey key : outgoing) {
        References references = requireNonNull(all);
        String where = changing.apply(key.columns());
        if (!known.test(key.columns())) {
          references.doubt(key);
        } else if (references.written.containsKey(key.parent()) || !references.namesRows) {
          references.note(key, Sql.list("s.", key.columns()), from, where);
        } else if (references.orphan(key, from, "s", where).isPresent()) {
          throw new OutfallException(ErrorCode.BAD_ROW, key.missingParent());
        }
      }
    }
  }

  public final boolean involve(String table) {
    return keys.stream().anyMatch(key -> key.child().equals(table) || key.parent().equals(table));
  }

  /** Refuses an epoch that leaves a row without its parent, unless it had none before. */
  public final void check() {
    doubted.forEach(key -> refuseOrphan(key, key.child() + " AS c"));
    for (ForeignKey key : noted) {
      if (!doubted.contains(key)) {
        refuseOrphan(
            key,
            "(SELECT DISTINCT %s FROM %s) AS n JOIN %s AS c ON %s"
                .formatted(
                    Sql.list(key.parentColumns()),
                    notes(key),
                    key.child(),
                    each(key, i -> isNoted(key, i, child(key, i, "c"), parent(key, i, "n")))));
      }
      session.execute("DELETE FROM " + notes(key));
    }
    excused.forEach(key -> session.execute("DELETE FROM " + oldOrphans(key)));
    noted.clear();
    doubted.clear();
    excused.clear();
  }

  private void doubt(ForeignKey key) {
    if (doubted.add(key) && !noted.contains(key)) {
      String sql =
          "INSERT INTO %s (%s) SELECT DISTINCT %s"
              .formatted(
                  oldOrphans(key),
                  Sql.list(key.columns()),
                  orphans(key, key.child() + " AS c", "c", "TRUE"));
      if (session.execute(sql) > 0) {
        excused.add(key);
      }
    }
  }

  private void note(ForeignKey key, String values, String from, String where) {
    if (!doubted.contains(key)) {
      noted.add(key);
      session.execute(
          "INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s"
              .formatted(notes(key), Sql.list(key.parentColumns()), values, from, where));
    }
  }

  private void refuseOrphan(ForeignKey key, String from) {
    for (List<String> values : orphan(key, from, "c", "TRUE").stream().toList()) {
      TableName table = written.getOrDefault(key.child(), written.get(key.parent()));
      throw key.dangling(values).about(requireNonNull(table));
    }
  }

  /** The read locks, so that it sees what others have committed and keeps the parents there. */
  private Optional<List<String>> orphan(ForeignKey key, String from, String alias, String where) {
    String excuse =
        excused.contains(key)
            ? " AND NOT EXISTS (SELECT 1 FROM %s AS o WHERE %s)"
                .formatted(oldOrphans(key), Sql.equal("o", key.columns(), alias, key.columns()))
            : "";
    String sql = "SELECT " + orphans(key, from, alias, where) + excuse + " LIMIT 1";
    return session.query(sql + session.lockingRead(), Session::texts).stream().findFirst();
  }

  /** Returns what follows SELECT for the values that point at nothing. */
  private String orphans(ForeignKey key, String from, String alias, String where) {
    return "%s FROM %s LEFT JOIN %s AS p ON %s WHERE %s AND %s AND %s"
        .formatted(
            Sql.list(alias + ".", key.columns()),
            from,
            key.parent(),
            each(key, i -> pointsAt(key, i, child(key, i, alias), parent(key, i, "p"))),
            where,
            Sql.allSet(alias, key.columns()),
            Sql.absent(parent(key, 0, "p")));
  }

  private static String each(ForeignKey key, IntFunction<String> condition) {
    return IntStream.range(0, key.columns().size()).mapToObj(condition).collect(joining(" AND "));
  }

  private static String child(ForeignKey key, int column, String alias) {
    return alias + "." + Sql.quote(key.columns().get(column));
  }

  private static String parent(ForeignKey key, int column, String alias) {
    return alias + "." + Sql.quote(key.parentColumns().get(column));
  }

  private String notes(ForeignKey key) {
    return temporary(key, "noted", key.parent(), key.parentColumns());
  }

  private String oldOrphans(ForeignKey key) {
    return temporary(key, "orphans", key.child(), key.columns());
  }

  /** It is made at each use, since a rollback may have taken it away. */
  private String temporary(ForeignKey key, String what, String table, List<String> columns) {
    String name = StagedRows.SCRATCH + what + "_" + keys.indexOf(key);
    createLike(name, table, columns);
    return name;
  }
}
