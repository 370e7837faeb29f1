package dev.outfall.engine;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Which tables a run still reads, where one may fail and leave the others to go on. */
final class Agenda {
  private final Selection asked;
  private final Map<TableName, OutfallException> failures = new LinkedHashMap<>();
  // The tables that a full read has yet to copy, one by one.
  private final Deque<TableName> waiting = new ArrayDeque<>();
  private final Set<TableName> deferred = new HashSet<>();
  private boolean listed;

  Agenda(Selection asked) {
    this.asked = asked;
  }

  synchronized Selection selection() {
    List<String> names =
        waiting.isEmpty() || asked.query().isPresent()
            ? asked.tables()
            : List.of(waiting.getFirst().qualified());
    return new Selection(names, asked.query(), failures.keySet(), false);
  }

  /** Whether {@link #selection} is still all that was asked for. */
  synchronized boolean isWhole() {
    return !listed && failures.isEmpty();
  }

  /** Notes the tables of a full read, and says whether these were the first. */
  synchronized boolean list(List<SourceTable> tables) {
    if (listed) {
      return false;
    }
    listed = true;
    tables.forEach(table -> waiting.add(table.resource().name()));
    return true;
  }

  synchronized List<SourceTable> next(List<SourceTable> tables) {
    return tables.stream().filter(table -> table.resource().name().equals(waiting.peek())).toList();
  }

  /** Moves past a table that was committed, and says whether another follows. */
  synchronized boolean advance() {
    waiting.poll();
    return !waiting.isEmpty();
  }

  /**
   * Lays an error on its table, and says whether it was one table's. A row may point at one in a
   * table that comes later, so a table with a bad row is tried once more after the others.
   */
  synchronized boolean fail(OutfallException error, boolean undone) {
    Optional<TableName> table = Optional.ofNullable(waiting.peek()).or(error::tableName);
    if (error.tableName().isEmpty()
        || table.isEmpty()
        || failures.containsKey(table.get())
        || !asked.covers(table.get())) {
      return false;
    }
    waiting.poll();
    if (undone
        && !waiting.isEmpty()
        && error.reason().contains("foreign key")
        && deferred.add(table.get())) {
      waiting.add(table.get());
    } else {
      failures.put(table.get(), error);
    }
    return true;
  }

  synchronized boolean isDone() {
    return (listed && waiting.isEmpty()) || (asked.query().isPresent() && !failures.isEmpty());
  }

  synchronized Map<TableName, OutfallException> failures() {
    return new LinkedHashMap<>(failures);
  }
}
