package dev.outfall.postgres;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Writes and commits in one process. It copies an epoch's rows into staging tables, and shows them
 * all, with their checkpoint, in the one transaction of the committer's connection.
 */
final class LocalRun implements Duties {
  private final Server server;
  private final Destination destination;
  private final SinkContext context;
  private final Committer committer;
  private final UnaryOperator<BatchEncoder> encoders;
  private final Map<TableName, Target> targets = new HashMap<>();
  private final Map<TableName, List<SchemaChange>> changes = new HashMap<>();
  private final Map<TableName, Copier> copiers = new LinkedHashMap<>();
  private final Deque<EncodedBuffer> buffers = new ConcurrentLinkedDeque<>();
  private @Nullable Staging staging;
  private @Nullable Epoch prepared;

  LocalRun(
      Server server,
      Destination destination,
      SinkContext context,
      UnaryOperator<BatchEncoder> encoders) {
    this.server = server;
    this.destination = destination;
    this.context = context;
    this.encoders = encoders;
    committer = new Committer(server, destination, context);
  }

  @Override
  public Optional<Progress> open() {
    Optional<Progress> stored = committer.open();
    Staging.clearLeftovers(server, destination);
    return stored;
  }

  @Override
  public TableLookup.Entry lookUp(TableName name) {
    TableLookup.Entry entry = destination.lookUp(name);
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
    if (staging != null && copiers.containsKey(resource.name())) {
      // What is staged has the old columns, so it moves now, within the epoch's transaction.
      staging.finish(loads());
      new Switchover(destination, loads()).run();
      destination.forgetTables();
      copiers
          .keySet()
          .forEach(name -> targets.computeIfPresent(name, (unused, target) -> target.settled()));
      copiers.clear();
    }
    List<SchemaChange> wanted = changes.getOrDefault(resource.name(), List.of());
    changes.remove(resource.name());
    targets.put(resource.name(), destination.check(resource, policy, wanted));
    copier(resource.name());
  }

  @Override
  public Receipt apply(Batch batch) {
    EncodedBuffer spare = buffers.poll();
    EncodedBuffer buffer = spare != null ? spare : new EncodedBuffer();
    Receipt receipt = copier(batch.resource().name()).copy(batch, buffer);
    buffers.push(buffer);
    return receipt;
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    buffers.clear();
    if (staging != null) {
      staging.finish(loads());
    }
    prepared = epoch;
    return Optional.empty();
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    Optional<Runnable> switchover =
        commit.epoch().equals(prepared)
            ? Optional.of(() -> new Switchover(destination, loads()).run())
            : Optional.empty();
    boolean xidIsDurable = staging != null && staging.hasSharedTables();
    CommitOutcome outcome = committer.commit(commit, switchover, xidIsDurable);
    if (switchover.isPresent()) {
      prepared = null;
      copiers.clear();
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
  public void abort() {
    if (staging != null) {
      staging.dropAll();
    }
  }

  private List<Load> loads() {
    return copiers.values().stream().map(Copier::load).toList();
  }

  /** A table is staged once in each epoch that touches it. */
  private synchronized Copier copier(TableName name) {
    if (staging == null) {
      staging = new Staging(server, destination, context.checkpointed(), context.parallelism() > 1);
    }
    Staging area = staging;
    return copiers.computeIfAbsent(
        name,
        unused -> {
          Target target = requireNonNull(targets.get(name));
          // Not under a fence: a stalled run's rows would stand in the way of its successor's keys.
          Optional<DirectCopy> direct =
              context.checkpointed() ? Optional.empty() : DirectCopy.begin(destination, target);
          Load load = Load.empty(target, area.create(target), direct);
          return new Copier(load, area.sessionsFor(load), encoders);
        });
  }

  private void discardStaging() {
    try {
      abort();
      staging = null;
    } catch (OutfallException e) {
      // abort tries again, and reports it.
    }
  }
}
