package dev.outfall.postgres.log;

import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.catalog.TypeCatalog;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.source.Listed;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;

/** Asks the catalog on behalf of a stream. It holds no transaction open in between. */
final class LogCatalog {
  private static final String EARLIER_VALUES =
      """
      SELECT c.oid, relfilenode, atthasmissing, array_to_string(attmissingval, '')
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
      WHERE c.oid = ANY (?::oid[]) AND attname = ?""";

  private final PgSession session;
  private final Locks locks;
  private final TextColumns asText;
  private final boolean history;

  /**
   * What one relation's rows hold in a column that was added after them.
   *
   * @param text absent if it has no such default; a rewrite of the table clears that too
   */
  record Earlier(long leaf, long file, Optional<String> text) {}

  /** A table as it is now, with its fields in the catalog's order. */
  record Described(TableState state, Map<String, Field> fields) {}

  LogCatalog(PgSession session, Locks locks, TextColumns asText, boolean history) {
    this.session = session;
    this.locks = locks;
    this.asText = asText;
    this.history = history;
  }

  <T> T ask(Function<PgSession, T> question) {
    session.begin();
    T answer = session.qualifying(() -> question.apply(session));
    session.execute("COMMIT");
    return answer;
  }

  /**
   * Describes a table, if it still exists.
   *
   * @param afterDdl waits for DDL that the log may hold before the catalog shows it
   */
  Optional<Described> describe(TableName name, long oid, boolean afterDdl) {
    return ask(
        open -> {
          if (afterDdl) {
            locks.waiting(
                List.of(Listed.sql(name)),
                Locks.Mode.READ,
                () -> open.first("SELECT pg_relation_size(?::oid)", oid));
          }
          TypeCatalog types = new TypeCatalog(open);
          return Optional.ofNullable(TableState.read(open, Map.of(oid, name)).get(oid))
              .map(state -> new Described(state, fields(open, types, state)));
        });
  }

  /** Call it within {@link PgSession#qualifying}. */
  Map<String, Field> fields(PgSession open, TypeCatalog types, TableState table) {
    Map<String, Field> fields = new LinkedHashMap<>();
    for (Relation.Attribute column : Relation.columns(open, types, table.oid())) {
      if (!column.generated()) {
        fields.put(column.name(), field(types, table.name(), column));
      }
    }
    return fields;
  }

  /** Returns the fields of a relation of the log, which cannot tell what is NOT NULL. */
  Map<String, Field> fields(TableName table, Layout layout, Predicate<String> notNull) {
    return ask(
        open -> {
          TypeCatalog types = new TypeCatalog(open);
          Map<String, Field> fields = new LinkedHashMap<>();
          for (Layout.Sent sent : layout.columns()) {
            TypeCatalog.Type type = types.typeOrText(sent.type(), sent.modifier());
            Relation.Attribute column =
                new Relation.Attribute(sent.name(), type, notNull.test(sent.name()));
            fields.put(sent.name(), field(types, table, column));
          }
          return fields;
        });
  }

  private Field field(TypeCatalog types, TableName table, Relation.Attribute column) {
    Field field = types.field(asText, table, column);
    // A history holds NULL where a change has no value, which a domain may forbid.
    return history ? PgTypes.TYPE.on(field, column.type().base()) : field;
  }

  List<Earlier> earlier(Set<Long> leaves, String column) {
    Object oids = leaves.stream().mapToLong(Long::longValue).toArray();
    Session.RowReader<Earlier> reader =
        row ->
            new Earlier(
                row.getLong(1),
                row.getLong(2),
                row.getBoolean(3) ? Optional.of(row.getString(4)) : Optional.empty());
    // Not qualifying, so that values print as they do in the stream.
    session.begin();
    List<Earlier> found = session.query(EARLIER_VALUES, reader, oids, column);
    session.execute("COMMIT");
    return found;
  }

  /** Returns the tables that a relation is a partition of. */
  List<Long> ancestors(long oid) {
    return ask(
        open ->
            open.query(
                "SELECT relid::oid FROM pg_partition_ancestors(?::oid)", r -> r.getLong(1), oid));
  }

  /** Runs DDL that waits for a table. */
  void change(String table, String sql) {
    session.begin();
    locks.waiting(List.of(table), Locks.Mode.CHANGE, () -> session.execute(sql));
    session.execute("COMMIT");
  }

  void refuseRowSecurity(TableName name, long oid) {
    if (ask(open -> open.test("SELECT row_security_active(?::oid)", oid))) {
      throw TableState.rowSecurity(name);
    }
  }

  boolean hasRows(String table) {
    return ask(open -> open.test("SELECT EXISTS (TABLE " + table + ")"));
  }

  /** Returns a point that the stream reaches soon, and not before all that is committed now. */
  long mark() {
    // Through a commit of our own, which flushes what others have committed asynchronously.
    session.begin();
    session.execute("SET LOCAL synchronous_commit = local");
    String lsn = session.first("SELECT pg_logical_emit_message(true, 'outfall', '')").orElseThrow();
    session.execute("COMMIT");
    return WalPoint.parse(lsn);
  }

  /** Returns how far the log has been flushed. It writes nothing. */
  long end() {
    return WalPoint.parse(session.first("SELECT pg_current_wal_flush_lsn()").orElseThrow());
  }
}
