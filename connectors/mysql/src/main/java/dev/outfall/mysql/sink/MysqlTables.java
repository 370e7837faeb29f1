package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.SessionPool;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Alterations;
import dev.outfall.jdbc.sink.Redefinition;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.TableWriter;
import dev.outfall.jdbc.write.Tables;
import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.SinkTypes;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A run's tables: new ones under staging names, and the others within the epoch's transaction. */
final class MysqlTables extends Tables<Attribute, StoredTable> {
  private final SessionPool<WriteSession> pool;
  private final EpochTransaction transaction;
  private final NewTables created;
  private final SinkTypes types;
  private final CellWriters cells;
  private final Map<TableName, String> stages = new ConcurrentHashMap<>();
  private final Map<TableName, MysqlWriter.Place> places = new ConcurrentHashMap<>();

  MysqlTables(
      SinkContext context,
      SessionPool<WriteSession> pool,
      EpochTransaction transaction,
      NewTables created,
      boolean mariadb) {
    super(context);
    this.pool = pool;
    this.transaction = transaction;
    this.created = created;
    cells = new CellWriters(context, mariadb);
    types = new SinkTypes(mariadb, () -> pool.call(session -> SinkTypes.collationsOf(session.sql)));
  }

  @Override
  protected Optional<StoredTable> find(TableName table) {
    String name = stages.getOrDefault(table, TableDefinition.tableName(table));
    return pool.call(
        session ->
            StoredTable.find(session.sql, name)
                .or(
                    () ->
                        created
                            .findAside(session.sql, name)
                            .flatMap(aside -> StoredTable.find(session.sql, aside))));
  }

  @Override
  protected String location(TableName name) {
    return pool.call(session -> session.sql.location(name.toString()));
  }

  @Override
  protected void checkColumns(Resource resource) {
    TableDefinition.checkColumns(resource);
  }

  @Override
  protected void create(Resource resource, WritePolicy policy) {
    TableDefinition definition = new TableDefinition(types, resource, policy);
    String name = resource.name().toString();
    stages.put(
        resource.name(), pool.call(session -> created.create(session.sql, name, definition)));
  }

  @Override
  protected boolean alter(
      StoredTable table, Alterations<Attribute> wanted, Resource resource, WritePolicy policy) {
    return pool.call(
        session -> {
          AlterTable alter =
              new AlterTable(
                  session.sql, table, types, new TableDefinition(types, resource, policy));
          boolean twins = policy.mode() == WriteMode.MERGE && policy.key().isEmpty();
          List<String> statements =
              Stream.concat(
                      alter.statement(wanted).stream(),
                      alter.indexForTwins().filter(unused -> twins).stream())
                  .toList();
          Optional<OutfallException> again =
              statements.isEmpty() ? Optional.empty() : transaction.makeWay(table);
          statements.forEach(session.sql::execute);
          if (again.isPresent()) {
            throw again.get();
          }
          return !statements.isEmpty();
        });
  }

  @Override
  protected List<String> primaryKey(StoredTable table) {
    return table.primaryKey();
  }

  /**
   * Readers keep the old rows until the commit, or find no table if those do not fit the new
   * definition.
   */
  @Override
  protected void redefine(
      StoredTable table, Redefinition wanted, Resource resource, WritePolicy policy) {
    Optional<OutfallException> again = transaction.makeWay(table);
    pool.run(
        session -> {
          wanted.renames(table.sql()).forEach(session.sql::execute);
          if (wanted.losesRows()) {
            Consumer<StoredTable> alter =
                named ->
                    session.sql.execute(
                        new AlterTable(
                                session.sql,
                                named,
                                types,
                                new TableDefinition(types, resource, policy))
                            .redefining(wanted, resource));
            try {
              alter.accept(table);
            } catch (OutfallException e) {
              if (e.code() != ErrorCode.BAD_ROW) {
                throw e;
              }
              alter.accept(emptiedAside(session.sql, table, e));
            }
          }
        });
    if (again.isPresent()) {
      throw again.get();
    }
  }

  private StoredTable emptiedAside(
      MysqlSession session, StoredTable table, OutfallException misfit) {
    String own = MysqlReferences.name(session, table);
    if (MysqlReferences.list(session).stream()
        .anyMatch(key -> key.child().equals(own) || key.parent().equals(own))) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "its old rows do not fit its new definition, and it has foreign keys",
              misfit)
          .hint("Delete its rows, and run again.");
    }
    StoredTable aside = table.renamed(created.setAside(session, table.name()));
    try {
      // It is refused if hidden foreign keys point here, so nothing cascades.
      session.execute("TRUNCATE " + aside.sql());
    } catch (OutfallException e) {
      if (!e.retryable()) {
        created.putBack(session, aside.name(), table.name());
      }
      throw e;
    }
    return aside;
  }

  @Override
  protected long countRows(StoredTable table, long most) {
    return pool.call(session -> session.sql.countRows(table.sql(), most));
  }

  @Override
  protected void rename(StoredTable table, TableName to) {
    String sql = "RENAME TABLE " + table.sql() + " TO " + Sql.quote(TableDefinition.tableName(to));
    pool.run(session -> session.sql.execute(sql));
  }

  @Override
  protected void drop(StoredTable table) {
    pool.run(session -> session.sql.execute("DROP TABLE " + table.sql()));
  }

  @Override
  protected void opened(Target<Attribute, StoredTable> target) {
    TableName name = target.resource().name();
    boolean aside = created.showAgain(target.table().name(), name.toString());
    if (aside) {
      stages.put(name, target.table().name());
    }
    // One that stands aside is written like any that exists, so that a crash leaves it empty.
    boolean staged = !aside && stages.containsKey(name);
    References.Watch keys = staged ? References.Watch.NONE : transaction.watch(target);
    places.put(name, new MysqlWriter.Place(staged, keys, new AtomicBoolean(staged)));
  }

  @Override
  protected void begin(Target<Attribute, StoredTable> target) {
    super.begin(target);
    // Once more, and with a lock, so that of two runs into one empty table only one succeeds.
    // FOR UPDATE would lock no more of an empty table, and takes more rights than an append.
    if (target.policy().onlyIfEmpty()) {
      String locked = target.table().sql() + " LOCK IN SHARE MODE";
      transaction.add(
          target,
          placeOf(target).keys(),
          null,
          session -> target.policy().checkExistingRows(() -> session.sql.count(locked)));
    }
  }

  @Override
  protected void run(
      Target<Attribute, StoredTable> target, Consumer<TableWriter<Attribute, StoredTable>> work) {
    run(target, null, work::accept);
  }

  @Override
  protected Receipt write(
      Target<Attribute, StoredTable> target, Batch batch, Optional<SinkContext> tolerant) {
    // LOAD DATA LOCAL would also excuse the errors of a trigger's own statements.
    boolean direct =
        !target.policy().mode().needsKey()
            && !placeOf(target).keys().needsRows(target.policy())
            && !target.table().hasTriggers();
    Lines lines = new Lines(new BatchRows<>(batch, target, tolerant), cells, !direct, 0);
    run(target, lines, writer -> writer.write(lines.rows));
    return lines.receipt();
  }

  @Override
  protected void fill(Target<Attribute, StoredTable> target, BatchRows<Attribute> value) {
    run(target, new Lines(value, cells, true, 0), writer -> writer.fill(value));
  }

  /** Writes what many writers have staged, with the same columns and policy. */
  void move(TableName name, List<Part> parts) {
    Target<Attribute, StoredTable> target = target(name);
    parts.forEach(part -> pool.run(session -> part.check(session.sql, target)));
    if (!parts.isEmpty()) {
      run(target, null, writer -> writer.move(parts));
    }
  }

  @Override
  public void letGo(TableName name) {
    super.letGo(name);
    places.remove(name);
  }

  @Override
  public void finish() {
    transaction.finish();
  }

  /** Comes after each commit, which has given the new tables their own names. */
  synchronized void published() {
    retarget(
        old -> {
          TableName name = old.resource().name();
          if (!stages.containsKey(name)) {
            return old;
          }
          places.put(
              name, new MysqlWriter.Place(false, References.Watch.NONE, new AtomicBoolean()));
          return Target.of(old.resource(), old.policy(), old.table().renamed(name.toString()));
        });
    stages.clear();
  }

  /** A staged table is nobody else's, so each batch commits there by itself, on any connection. */
  private void run(
      Target<Attribute, StoredTable> target, @Nullable Lines lines, Consumer<MysqlWriter> work) {
    MysqlWriter.Place place = placeOf(target);
    Consumer<WriteSession> write =
        session -> work.accept(new MysqlWriter(session, target, place, lines));
    if (!place.staged()) {
      transaction.add(target, place.keys(), lines, write);
      return;
    }
    // Keyed batches take turns, since each looks for its keys before it adds them.
    synchronized (lines == null || lines.extended ? place : lines) {
      pool.run(session -> session.committing(() -> write.accept(session)));
    }
  }

  private MysqlWriter.Place placeOf(Target<?, ?> target) {
    return requireNonNull(places.get(target.resource().name()));
  }
}
