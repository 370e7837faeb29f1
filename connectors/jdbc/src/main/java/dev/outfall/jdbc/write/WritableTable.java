package dev.outfall.jdbc.write;

import static java.util.stream.Collectors.toSet;

import dev.outfall.jdbc.sink.SinkColumn;
import dev.outfall.jdbc.sink.SinkTable;
import java.util.List;
import java.util.Set;

/** A table that takes its rows batch by batch. */
public interface WritableTable<C extends SinkColumn> extends SinkTable<C> {
  /** Returns the columns of its primary key and of each unique index on all rows. */
  List<Set<String>> uniqueKeys();

  /** Whether an INSERT that leaves this column out fails. */
  boolean needsValue(C column);

  /** Returns the statement that would make some columns unique, for a user to run. */
  String makingUnique(List<String> columns);

  default String sql() {
    return ownRows();
  }

  @Override
  default boolean lacksUniqueKey(List<String> key) {
    return !uniqueKeys()
        .contains(
            key.stream()
                .map(name -> column(name).map(SinkColumn::name).orElse(name))
                .collect(toSet()));
  }
}
