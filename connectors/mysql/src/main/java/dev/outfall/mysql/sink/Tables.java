package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.SessionPool;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Makes a run's tables ready for rows, and takes each batch to its table. */
final class Tables {
  private record Open(Target target, References.Watch keys, Object turn) {}

  private final SinkContext context;
  private final SessionPool<WriteSession> pool;
  private final EpochTransaction transaction;
  private final NewTables created;
  private final SinkTypes types;
  private final boolean mariadb;
  private final Map<TableName, Open> open = new ConcurrentHashMap<>();
  private final Map<TableName, String> stages = new HashMap<>();
  private final Map<TableName, List<SchemaChange>> changes = new HashMap<>();
  private final Set<TableName> met = new HashSet<>();
  private final Set<List<Object>> filled = new HashSet<>();
  private final Set<String> warned = ConcurrentHashMap.newKeySet();
  private boolean committedOnce;

  Tables(
      SinkContext context,
      SessionPool<WriteSession> pool,
      EpochTransaction transaction,
      NewTables created,
      boolean mariadb) {
    this.context = context;
    this.pool = pool;
    this.transaction = transaction;
    this.created = created;
    this.mariadb = mariadb;
    types = new SinkTypes(mariadb, () -> pool.call(session -> SinkTypes.collationsOf(session.sql)));
  }

  synchronized TableLookup.Entry lookUp(TableName table) {
    String name = TableDefinition.tableName(table);
    return pool.call(
        session ->
            new TableLookup.Entry(
                session.sql.location(name),
                StoredTable.find(session.sql, stages.getOrDefault(table, name)).stream()
                    .flatMap(found -> found.columns().stream())
                    .map(SinkTypes::field)
                    .toList()));
  }

  synchronized void follow(TableName table, List<SchemaChange> more) {
    changes.computeIfAbsent(table, name -> new ArrayList<>()).addAll(more);
  }

  /** Only before the sink's first commit is a table emptied, or refused for the rows it holds. */
  synchronized void ensure(Resource resource, WritePolicy policy) {
    TableName name = resource.name();
    String own = TableDefinition.tableName(name);
    if (policy.mode() != WriteMode.DELETE) {
      TableDefinition.checkColumns(resource);
    }
    TableDefinition definition = new TableDefinition(types, resource, policy);
    List<SchemaChange> wanted =
        changes.containsKey(name) ? changes.remove(name) : new ArrayList<>();
    if (policy.softDelete()) {
      wanted.add(new SchemaChange.Added(TableDefinition.DELETED_AT));
    }
    boolean first = met.add(name) && !committedOnce;
    StoredTable table =
        pool.call(
            session -> {
              MysqlSession sql = session.sql;
              StoredTable found =
                  StoredTable.find(sql, stages.getOrDefault(name, own)).orElse(null);
              if (found == null) {
                found = create(sql, name, policy, definition);
              } else if (first) {
                String from = found.sql();
                policy.checkExistingRows(() -> sql.countRows(from));
              }
              return alter(sql, found, definition, wanted, policy);
            });
    Target target = target(resource, policy, table).checked();
    Open ready =
        new Open(
            target,
            target.staged ? References.Watch.NONE : transaction.watch(target),
            new Object());
    open.put(name, ready);
    if (first && !target.staged && policy.mode() == WriteMode.REPLACE) {
      transaction.add(target, ready.keys, session -> BatchWrite.empty(session, target, ready.keys));
    } else if (first && !target.staged && policy.onlyIfEmpty()) {
      // Once more, and with a lock, so that of two runs into one empty table only one succeeds.
      // FOR UPDATE would lock no more of an empty table, and takes more rights than an append.
      String count = "SELECT count(*) FROM " + table.sql() + " LOCK IN SHARE MODE";
      transaction.add(
          target,
          ready.keys,
          session ->
              policy.checkExistingRows(
                  () -> Long.parseLong(session.sql.first(count).orElseThrow())));
    }
    for (SchemaChange change : wanted) {
      if (change instanceof SchemaChange.Filled fill && filled.add(List.of(name, fill))) {
        fill(ready, fill);
      }
    }
  }

  Receipt write(Batch batch) {
    Open table = requireNonNull(open.get(batch.resource().name()));
    Target target = table.target;
    // LOAD DATA LOCAL would also excuse the errors of a trigger's own statements.
    boolean direct =
        !target.policy.mode().needsKey() && table.keys.isEmpty() && !target.table.hasTriggers();
    Lines lines =
        new Lines(
            batch, target, !direct, Optional.of(context).filter(SinkContext::toleratesBadRows));
    run(table, lines, session -> new BatchWrite(session, lines, table.keys).run());
    return lines.receipt();
  }

  void letGo(TableName table) {
    open.remove(table);
  }

  /** Comes after each commit, which has given the new tables their own names. */
  synchronized void committed() {
    committedOnce = true;
    stages.clear();
    open.replaceAll(
        (name, table) -> {
          Target old = table.target;
          return old.staged
              ? new Open(
                  target(old.resource, old.policy, old.table.renamed(name.toString())),
                  table.keys,
                  table.turn)
              : table;
        });
  }

  /** A staged table is nobody else's, so each batch commits there by itself, on any connection. */
  private void run(Open table, Lines lines, Consumer<WriteSession> work) {
    if (!table.target.staged) {
      transaction.add(lines, table.keys, work);
      return;
    }
    // Keyed batches take turns, since each looks for its keys before it adds them.
    synchronized (lines.extended ? table.turn : lines) {
      pool.run(
          session -> {
            session.sql.execute("START TRANSACTION");
            try {
              work.accept(session);
            } catch (RuntimeException e) {
              // Its locks would keep the other threads waiting.
              session.sql.cancel();
              throw e;
            }
            session.sql.execute("COMMIT");
          });
    }
  }

  private StoredTable create(
      MysqlSession sql, TableName name, WritePolicy policy, TableDefinition definition) {
    if (policy.mode() == WriteMode.DELETE) {
      throw KeyRefusals.noTableToDeleteFrom();
    }
    String stage = created.create(sql, name.toString(), definition);
    stages.put(name, stage);
    return StoredTable.find(sql, stage).orElseThrow();
  }

  private StoredTable alter(
      MysqlSession sql,
      StoredTable table,
      TableDefinition definition,
      List<SchemaChange> wanted,
      WritePolicy policy) {
    Alterations alterations = new Alterations(sql, table, types, definition);
    boolean twins = policy.mode() == WriteMode.MERGE && policy.key().isEmpty();
    List<String> statements =
        Stream.concat(
                alterations.statement(wanted).stream(),
                alterations.indexForTwins().filter(unused -> twins).stream())
            .toList();
    if (statements.isEmpty()) {
      return table;
    }
    Optional<OutfallException> again = transaction.makeWay(table);
    statements.forEach(sql::execute);
    if (again.isPresent()) {
      throw again.get();
    }
    return StoredTable.find(sql, table.name()).orElseThrow();
  }

  /** The earlier rows get their value within the epoch, so that a crash cannot leave it out. */
  private void fill(Open table, SchemaChange.Filled fill) {
    Resource resource =
        new Resource(table.target.resource.name(), List.of(fill.field()), List.of());
    Target target =
        target(resource, WritePolicy.of(WriteMode.APPEND, List.of()), table.target.table);
    if (target.pairs.isEmpty()) {
      return;
    }
    try (ColumnBuilder column = new ColumnBuilder(fill.field(), context.allocator())) {
      column.put(fill.value());
      Batch batch =
          new Batch(resource, Batch.Origin.REBUILT, 1, List.of(column.finish()), null, null);
      try {
        Lines lines = new Lines(batch, target, true, Optional.empty());
        run(table, lines, session -> BatchWrite.fill(session, lines));
      } finally {
        batch.release();
      }
    }
  }

  private Target target(Resource resource, WritePolicy policy, StoredTable table) {
    return new Target(
        resource,
        policy,
        table,
        stages.containsKey(resource.name()),
        (field, column) -> {
          String warning =
              "%s.%s holds -0.0, which the server stores as 0."
                  .formatted(resource.name(), column.name());
          return CellWriter.of(
              field,
              column.type(),
              mariadb,
              () -> {
                if (warned.add(warning)) {
                  context.warn(warning);
                }
              });
        });
  }
}
