package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.IdleRelease;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SchemaFollower;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.SessionPool;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Loads new tables in parallel under staging names, and changes existing ones in one transaction
 * that also holds the checkpoint.
 */
public final class MysqlSink
    implements Sink, TableLookup, SchemaFollower, ProgressStore, IdleRelease, Preview {
  private record Run(
      SessionPool<WriteSession> pool,
      EpochTransaction transaction,
      Tables tables,
      Committer committer) {}

  private final Server server;
  private final long heldLimit;
  private final NewTables created;
  private volatile @Nullable Run run;

  /** Takes how many bytes of an epoch {@link EpochTransaction} may hold back. */
  public MysqlSink(Server server, long heldLimit) {
    this.server = server;
    this.heldLimit = heldLimit;
    created = new NewTables(server.database());
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(Durability.AFTER_COMMIT, WriteMode.values())
        .with(
            Feature.ENCODED_INTEGRITY,
            Feature.ATOMIC_ACROSS_TABLES,
            Feature.HOLDS_CHECKPOINT,
            Feature.VERSION_COLUMN,
            Feature.SOFT_DELETE,
            Feature.FIXED_TYPES,
            Feature.KEEPS_UNSENT_VALUES,
            Feature.MERGES_WITHOUT_KEY,
            Feature.SPECIAL_VALUES,
            Feature.ZERO_DATES,
            Feature.UNORDERED);
  }

  @Override
  public Optional<Progress> open(SinkContext context) {
    WriteSession main = new WriteSession(server);
    created.life().take(main.sql);
    CheckpointTable.Fenced fenced =
        context.checkpointed()
            ? Checkpoints.takeFence(main.sql, server.database(), context.pipeline())
            : new CheckpointTable.Fenced(0, Optional.empty());
    created.recover(main.sql);
    SessionPool<WriteSession> pool = new SessionPool<>(() -> new WriteSession(server));
    EpochTransaction transaction =
        new EpochTransaction(main, server.database(), context.checkpointed() ? heldLimit : 0);
    run =
        new Run(
            pool,
            transaction,
            new Tables(context, pool, transaction, created, main.sql.mariadb()),
            new Committer(server, context, main.sql, transaction, created, fenced.fence()));
    return fenced.progress();
  }

  @Override
  public Entry lookUp(TableName name) {
    return step(open -> open.tables.lookUp(name));
  }

  @Override
  public void follow(TableName table, List<SchemaChange> changes) {
    requireNonNull(run).tables.follow(table, changes);
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    step(
        open -> {
          open.tables.ensure(resource, policy);
          return resource;
        });
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    return step(open -> open.tables.write(batch));
  }

  @Override
  public void letGo(TableName resource) {
    requireNonNull(run).tables.letGo(resource);
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    return step(
        open -> {
          open.committer.prepare(epoch, open.pool);
          return Optional.empty();
        });
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    Run open = requireNonNull(run);
    CommitOutcome outcome = open.committer.commit(commit);
    if (outcome.equals(CommitOutcome.COMMITTED)) {
      open.tables.committed();
    }
    return outcome;
  }

  @Override
  public Outline preview(Resource resource, WritePolicy policy) {
    String name = TableDefinition.tableName(resource.name());
    try (MysqlSession session = server.connectAside()) {
      StoredTable table = StoredTable.find(session, name).orElse(null);
      if (table != null) {
        policy.checkExistingRows(() -> session.countRows(table.sql()));
        return new Outline(
            true,
            resource.fields().stream()
                .map(
                    field ->
                        table
                            .column(field.getName())
                            .map(column -> SinkTypes.form(field, column.type())))
                .toList(),
            List.of(),
            table.columns().stream().map(SinkTypes::field).toList());
      }
      TableDefinition.checkColumns(resource);
      SinkTypes types = new SinkTypes(session.mariadb(), () -> SinkTypes.collationsOf(session));
      TableDefinition definition = new TableDefinition(types, resource, policy);
      return new Outline(
          false,
          resource.fields().stream()
              .map(field -> Optional.of(SinkTypes.form(field, definition.type(field))))
              .toList(),
          List.of(definition.creation(name)));
    }
  }

  @Override
  public List<Progress> peek() {
    return Checkpoints.peek(server);
  }

  @Override
  public void forget(String pipeline, Predicate<TableName> tables) {
    Checkpoints.forget(server, pipeline, tables);
  }

  @Override
  public void abort() {
    close();
    if (!created.isEmpty()) {
      try (MysqlSession session = server.connectAside()) {
        created.discard(session);
      } catch (OutfallException unreachable) {
        // The next run drops them.
      }
    }
  }

  @Override
  public void cancel() {
    server.cancel();
  }

  @Override
  public void close() {
    Run open = run;
    if (open != null) {
      open.transaction.close();
    }
    server.close();
  }

  private <T> T step(Function<Run, T> work) {
    Run open = requireNonNull(run);
    try {
      return work.apply(open);
    } catch (OutfallException e) {
      throw open.committer.explained(e);
    }
  }
}
