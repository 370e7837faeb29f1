package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.UniqueKey;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The values of a foreign key that writes to one of its two tables may have left dangling.
 * Temporary triggers note them, so that the check costs in proportion to what an epoch changed.
 *
 * @param ofParent whether the table that is written is the one pointed at
 */
record Suspects(ForeignKey key, boolean ofParent) {
  /** Begins to take notes, unless that has been done. */
  void watch(Database database) {
    List<String> columns = columns();
    String row = ofParent ? "old" : "new";
    String suspect = References.notNull(row, columns) + (ofParent ? "" : " AND " + orphan(row));
    database.execute(
        "CREATE TEMP TABLE IF NOT EXISTS %s AS SELECT %s FROM main.%s WHERE 0"
            .formatted(name("notes"), Sql.list(columns), table()));
    note(database, ofParent ? "DELETE" : "INSERT", suspect, row);
    note(
        database,
        "UPDATE",
        "(%s) IS NOT (%s) AND %s"
            .formatted(Sql.list("old.", columns), Sql.list("new.", columns), suspect),
        row);
  }

  /** Refuses a noted value that dangles, and forgets the notes. */
  void check(Database database, Optional<UniqueKey> parentKey) {
    String notes = "temp." + name("notes");
    database.execute(
        "DELETE FROM %s AS n WHERE EXISTS (SELECT 1 FROM main.%s AS p WHERE %s)"
            .formatted(notes, key.parent(), Sql.equal("p", key.parentColumns(), "+n", columns())));
    if (!hasNotes(database)) {
      return;
    }
    String values =
        IntStream.range(0, key.columns().size())
            .mapToObj(
                i ->
                    "c."
                        + Sql.quote(key.columns().get(i))
                        + parentKey.filter(k -> !k.isExact(i)).map(k -> k.collate(i)).orElse(""))
            .collect(joining(", "));
    References.refuseAny(
        database,
        key,
        "SELECT %1$s FROM main.%2$s AS c WHERE (%1$s) IN (SELECT * FROM %3$s) AND %4$s"
            .formatted(values, key.child(), notes, orphan("c")));
    database.execute("DELETE FROM " + notes);
  }

  boolean hasNotes(Database database) {
    return database.first("SELECT 1 FROM temp." + name("notes") + " LIMIT 1").isPresent();
  }

  private void note(Database database, String event, String condition, String row) {
    database.execute(
        "CREATE TEMP TRIGGER IF NOT EXISTS %s AFTER %s ON main.%s WHEN %s BEGIN INSERT INTO %s VALUES (%s); END"
            .formatted(
                name(event),
                event,
                table(),
                condition,
                name("notes"),
                Sql.list(row + ".", columns())));
  }

  private String orphan(String row) {
    return "NOT EXISTS (SELECT 1 FROM main.%s AS p WHERE %s)"
        .formatted(key.parent(), Sql.equal("p", key.parentColumns(), "+" + row, key.columns()));
  }

  private String table() {
    return ofParent ? key.parent() : key.child();
  }

  private List<String> columns() {
    return ofParent ? key.parentColumns() : key.columns();
  }

  private String name(String what) {
    return Sql.quote("_outfall " + what + " " + this);
  }
}
