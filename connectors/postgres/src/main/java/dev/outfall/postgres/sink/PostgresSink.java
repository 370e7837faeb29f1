package dev.outfall.postgres.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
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
import dev.outfall.postgres.client.Server;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The sink as a runner sees it. Its role, which it learns as it opens, does the work. */
public final class PostgresSink
    implements Sink, TableLookup, SchemaFollower, ProgressStore, IdleRelease, Preview {
  // Each batch is a COPY, and the server idles from the end of one to the start of the next.
  private static final int BATCH_ROWS = 65_536;

  private final Server server;
  private final UnaryOperator<BatchEncoder> encoders;
  private @Nullable Duties duties;
  private @Nullable Previews previews;

  /** Each table's encoder passes through the given operator. */
  public PostgresSink(Server server, UnaryOperator<BatchEncoder> encoders) {
    this.server = server;
    this.encoders = encoders;
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(Durability.AFTER_COMMIT, WriteMode.values())
        .with(
            Feature.ENCODED_INTEGRITY,
            Feature.ATOMIC_ACROSS_TABLES,
            Feature.SPECIAL_VALUES,
            Feature.HOLDS_CHECKPOINT,
            Feature.MANY_WRITERS,
            Feature.VERSION_COLUMN,
            Feature.KEEPS_UNSENT_VALUES,
            Feature.MERGES_WITHOUT_KEY,
            Feature.SOFT_DELETE,
            Feature.FIXED_TYPES)
        .preferringBatchesOf(BATCH_ROWS);
  }

  @Override
  public Optional<Progress> open(SinkContext context) {
    Destination destination = new Destination(server, context::warn);
    duties =
        switch (context.role()) {
          case BOTH -> new LocalRun(server, destination, context, encoders);
          case WRITER -> new ClusterWriter(server, destination, context, encoders);
          case COMMITTER -> new ClusterCommitter(server, destination, context);
        };
    Optional<Progress> stored = duties.open();
    destination.rest();
    return stored;
  }

  @Override
  public TableLookup.Entry lookUp(TableName name) {
    return duties().lookUp(name);
  }

  @Override
  public void follow(TableName table, List<SchemaChange> changes) {
    duties().follow(table, changes);
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    duties().ensureSchema(resource, policy);
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    return duties().apply(batch);
  }

  @Override
  public void letGo(TableName resource) {
    duties().letGo(resource);
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    return duties().prepare(epoch);
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    return duties().commit(commit);
  }

  @Override
  public Outline preview(Resource resource, WritePolicy policy) {
    previews = previews != null ? previews : new Previews(new Destination(server, warning -> {}));
    return previews.preview(resource, policy);
  }

  @Override
  public List<Progress> peek() {
    return PgCheckpoints.peek(server);
  }

  @Override
  public void forget(String pipeline, Predicate<TableName> tables) {
    PgCheckpoints.forget(server, pipeline, tables);
    if (tables.equals(Progress.ALL_TABLES)) {
      PartTables.dropAside(server, part -> part.isOf(pipeline));
    }
  }

  @Override
  public void abort() {
    server.close();
    if (duties != null) {
      duties.abort();
    }
  }

  @Override
  public void cancel() {
    server.cancel();
  }

  @Override
  public void close() {
    server.close();
  }

  private Duties duties() {
    return requireNonNull(duties, "the sink is not open");
  }
}
