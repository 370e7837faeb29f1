package dev.outfall.duckdb;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Column;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;

/** Holds back rows that are only added, since DuckDB compresses a large insert on all cores. */
final class Appends {
  private static final long MOST_BYTES = 96 << 20;

  private record Insert(TableName table, String statement) {}

  private final Session session;
  private final BufferAllocator allocator;
  private final Map<Insert, ArrowRows> held = new LinkedHashMap<>();

  Appends(Session session, BufferAllocator allocator) {
    this.session = session;
    this.allocator = allocator;
  }

  void add(TableName table, String statement, List<Column> columns) {
    held.computeIfAbsent(new Insert(table, statement), unused -> new ArrowRows(allocator))
        .add(columns);
    if (held.values().stream().mapToLong(ArrowRows::bytesRead).sum() >= MOST_BYTES) {
      flush();
    }
  }

  void flush() {
    for (Insert insert : List.copyOf(held.keySet())) {
      try {
        requireNonNull(held.remove(insert)).feed(session, insert.statement);
      } catch (OutfallException e) {
        throw e.about(insert.table);
      }
    }
  }

  void discard() {
    held.values().forEach(ArrowRows::closeReadSource);
    held.clear();
  }
}
