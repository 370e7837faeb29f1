package dev.outfall.postgres;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Epoch;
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
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Copies an epoch's rows into staging tables, and shows them all, with their checkpoint, in the one
 * transaction of the committer's connection.
 */
final class PostgresSink implements Sink, TableLookup, SchemaFollower, ProgressStore {
  private final Server server;
  private final UnaryOperator<BatchEncoder> encoders;
  private final Map<TableName, Target> targets = new HashMap<>();
  private final Map<TableName, List<SchemaChange>> changes = new HashMap<>();
  private final Map<TableName, Load> loads = new LinkedHashMap<>();
  private final Deque<EncodedBuffer> buffers = new ConcurrentLinkedDeque<>();
  private @Nullable Destination destination;
  private @Nullable Committer committer;
  private @Nullable Staging staging;
  private @Nullable Epoch prepared;
  private boolean ordered;
  private boolean parallel;

  /** Each table's encoder passes through the given operator. */
  PostgresSink(Server server, UnaryOperator<BatchEncoder> encoders) {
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
            Feature.VERSION_COLUMN,
            Feature.KEEPS_UNSENT_VALUES,
            Feature.MERGES_WITHOUT_KEY,
            Feature.SOFT_DELETE);
  }

  @Override
  public Optional<Progress> open(SinkContext context) {
    ordered = context.checkpointed();
    parallel = context.parallelism() > 1;
    destination = new Destination(server, context::warn);
    committer = new Committer(server, destination, context);
    Optional<Progress> stored = committer.open();
    Staging.clearLeftovers(server, destination);
    destination.rest();
    return stored;
  }

  @Override
  public Entry lookUp(TableName name) {
    Entry entry = requireNonNull(destination).lookUp(name);
    if (staging == null) {
      destination.rest();
    }
    return entry;
  }

  @Override
  public void follow(TableName table, List<SchemaChange> list) {
    changes.put(table, list);
  }

  @Override
  public synchronized void ensureSchema(Resource resource, WritePolicy policy) {
    if (staging != null && loads.containsKey(resource.name())) {
      // What is staged has the old columns, so it moves now, within the epoch's transaction.
      staging.finish(loads.values());
      new Switchover(requireNonNull(destination), loads.values()).run();
      destination.forgetTables();
      loads
          .keySet()
          .forEach(name -> targets.computeIfPresent(name, (unused, target) -> target.settled()));
      loads.clear();
    }
    List<SchemaChange> wanted = changes.getOrDefault(resource.name(), List.of());
    changes.remove(resource.name());
    targets.put(resource.name(), requireNonNull(destination).check(resource, policy, wanted));
    load(resource.name());
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    EncodedBuffer spare = buffers.poll();
    EncodedBuffer buffer = spare != null ? spare : new EncodedBuffer();
    Receipt receipt = load(batch.resource().name()).copy(batch, buffer);
    buffer.clear();
    buffers.push(buffer);
    return receipt;
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    buffers.clear();
    if (staging != null) {
      staging.finish(loads.values());
    }
    prepared = epoch;
    return Optional.empty();
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    Optional<Runnable> switchover =
        commit.epoch().equals(prepared)
            ? Optional.of(() -> new Switchover(requireNonNull(destination), loads.values()).run())
            : Optional.empty();
    boolean xidIsDurable = staging != null && staging.hasSharedTables();
    CommitOutcome outcome = requireNonNull(committer).commit(commit, switchover, xidIsDurable);
    if (switchover.isPresent()) {
      prepared = null;
      loads.clear();
      if (outcome.equals(CommitOutcome.COMMITTED)) {
        staging = null;
        targets.replaceAll((name, target) -> target.settled());
      } else if (!(outcome instanceof CommitOutcome.Unknown)) {
        discardStaging();
      }
    }
    return outcome;
  }

  @Override
  public List<Progress> peek() {
    return PgCheckpoints.peek(server);
  }

  @Override
  public void forget(String pipeline, Predicate<TableName> tables) {
    PgCheckpoints.forget(server, pipeline, tables);
  }

  @Override
  public void abort() {
    server.close();
    if (staging != null) {
      staging.dropAll();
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

  /** A table is staged once in each epoch that touches it. */
  private synchronized Load load(TableName name) {
    Destination database = requireNonNull(destination);
    if (staging == null) {
      staging = new Staging(server, database, ordered, parallel);
    }
    Staging area = staging;
    Target target = requireNonNull(targets.get(name));
    return loads.computeIfAbsent(
        name,
        unused -> {
          // Not under a fence: a stalled run's rows would stand in the way of its successor's keys.
          Optional<DirectCopy> direct =
              ordered ? Optional.empty() : DirectCopy.begin(database, target);
          return new Load(
              target,
              area.create(target),
              direct,
              work -> area.onCommitter(target, work),
              encoders);
        });
  }

  private void discardStaging() {
    try {
      if (staging != null) {
        staging.dropAll();
      }
      staging = null;
    } catch (OutfallException e) {
      // abort tries again, and reports it.
    }
  }
}
