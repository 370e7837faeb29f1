package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Guards the rows of tables that point at a target and that the catalog hides from the user. The
 * server's checks of foreign keys are off for each delete and update, so that nothing cascades
 * there. A key that forbids the change is found by a trial with the checks on, which is undone.
 */
record HiddenReferences(
    WriteSession session,
    Target<StoredTable.Attribute, StoredTable> target,
    MysqlWriter.Place place) {
  /** Runs a DELETE, and returns how many rows it removed. */
  long delete(String statement) {
    return run(
        statement, Optional.of(statement).filter(unused -> uniqueColumns().findAny().isPresent()));
  }

  /** Runs an UPDATE of {@code t} from {@code s}, which ends with its WHERE clause. */
  void update(String statement) {
    Set<String> unique = uniqueColumns().collect(toSet());
    String unchanged =
        target.pairs().stream()
            .filter(pair -> !target.key().contains(pair) && unique.contains(pair.column().name()))
            .map(
                pair ->
                    MysqlWriter.same(
                        "t." + pair.sql(), "s." + pair.sql(), pair.column().type(), "<=>"))
            .collect(joining(" AND "));
    run(
        statement,
        Optional.of(statement + " AND NOT (" + unchanged + ")")
            .filter(unused -> !unchanged.isEmpty()));
  }

  private long run(String statement, Optional<String> trial) {
    if (place.staged()) {
      return session.change(statement);
    }
    // A key that can be seen would fail the trial for rows that the same commit brings back.
    if (trial.isPresent() && place.keys().incoming().isEmpty() && !session.seesAllKeys()) {
      session.sql.execute("SAVEPOINT trial");
      session.checkingKeys(true, () -> session.change(trial.get()));
      session.sql.execute("ROLLBACK TO trial");
    }
    return session.checkingKeys(false, () -> session.change(statement));
  }

  private Stream<String> uniqueColumns() {
    return target.table().uniqueKeys().stream()
        .flatMap(Set::stream)
        .filter(column -> !column.equals(TableDefinition.ROW_NUMBER));
  }
}
