package dev.outfall.sqlite.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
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
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import dev.outfall.sqlite.source.SqliteSource;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteErrorCode;

/** Writes each epoch in one transaction. SQLite has one writer, so the steps take turns. */
public final class SqliteSink
    implements Sink, TableLookup, SchemaFollower, ProgressStore, IdleRelease, Preview {
  private final Destination destination;
  private final Checkpoints checkpoints;
  private @Nullable Database database;
  private @Nullable Transactions transactions;
  private @Nullable Epoch prepared;
  private @Nullable Epoch committed;
  private @Nullable CommitOutcome unknown;
  private @Nullable RuntimeException failure;
  private volatile boolean cancelled;

  public SqliteSink(Path path, Duration lockTimeout) {
    destination = new Destination(path, lockTimeout);
    checkpoints = new Checkpoints(path, lockTimeout);
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(Durability.AFTER_COMMIT, WriteMode.values())
        .with(
            Feature.ATOMIC_ACROSS_TABLES,
            Feature.HOLDS_CHECKPOINT,
            Feature.VERSION_COLUMN,
            Feature.SOFT_DELETE,
            Feature.FIXED_TYPES,
            Feature.KEEPS_UNSENT_VALUES,
            Feature.MERGES_WITHOUT_KEY,
            Feature.SPECIAL_VALUES);
  }

  @Override
  public synchronized Optional<Progress> open(SinkContext context) {
    Database locked = destination.lock(() -> cancelled);
    database = locked;
    if (!locked.first("PRAGMA journal_mode").orElse("").equals("wal")) {
      SqliteSource.makeWayForWriter(locked.file());
    }
    transactions = new Transactions(locked, context);
    return context.checkpointed() ? transactions.takeFence() : Optional.empty();
  }

  @Override
  public synchronized Entry lookUp(TableName name) {
    return requireNonNull(transactions).lookUp(name);
  }

  @Override
  public void follow(TableName table, List<SchemaChange> changes) {
    step(open -> open.change(table, tables -> tables.follow(table, changes)));
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    step(
        open -> {
          open.change(
              resource.name(), tables -> tables.prepare(resource, policy, committed == null));
          open.rehearse(resource.name());
        });
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    AtomicInteger written = new AtomicInteger();
    step(open -> written.set(open.begin().write(batch)));
    return new Receipt(written.get(), batch.bytes(), batch.checksum(), OptionalInt.empty());
  }

  @Override
  public void letGo(TableName resource) {
    step(open -> open.change(resource, tables -> tables.letGo(resource)));
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    step(
        open -> {
          if (open.isOpen()) {
            open.begin().check();
          }
          prepared = epoch;
        });
    return Optional.empty();
  }

  @Override
  public synchronized CommitOutcome commit(Commit commit) {
    Epoch epoch = commit.epoch();
    if (unknown != null) {
      return unknown;
    } else if (epoch.equals(committed) && !epoch.equals(prepared)) {
      return CommitOutcome.ALREADY_COMMITTED;
    }
    try {
      if (!attempt(open -> finish(open, commit))) {
        committed = committed == null ? epoch : committed;
        return CommitOutcome.ALREADY_COMMITTED;
      }
    } catch (OutfallException e) {
      close();
      return e.code() == ErrorCode.FENCED ? CommitOutcome.FENCED : new CommitOutcome.Failed(e);
    }
    try {
      step(Transactions::commit);
    } catch (OutfallException e) {
      close();
      // The lock and the room are both needed before the point at which a commit takes effect.
      if (!(e.getCause() instanceof SQLException cause)
          || SqliteErrors.code(cause) == SQLiteErrorCode.SQLITE_FULL) {
        return new CommitOutcome.Failed(e);
      }
      unknown = new CommitOutcome.Unknown(e);
      return unknown;
    }
    committed = epoch;
    return CommitOutcome.COMMITTED;
  }

  @Override
  public Outline preview(Resource resource, WritePolicy policy) {
    return new Previews(checkpoints.path(), checkpoints.lockTimeout()).preview(resource, policy);
  }

  @Override
  public List<Progress> peek() {
    return checkpoints.peek();
  }

  @Override
  public void forget(String pipeline, Predicate<TableName> tables) {
    checkpoints.forget(pipeline, tables);
  }

  @Override
  public synchronized void abort() {
    close();
    destination.removeIfUnused();
  }

  @Override
  public void cancel() {
    cancelled = true;
  }

  @Override
  public synchronized void close() {
    Database open = database;
    database = null;
    transactions = null;
    if (open != null) {
      open.close();
    }
  }

  /** Returns whether the epoch is still to be committed. */
  private boolean finish(Transactions open, Commit commit) {
    boolean ours = commit.epoch().equals(prepared);
    boolean done = commit.epoch().equals(committed) || open.hasCommitted(commit.epoch());
    if (!ours && !done) {
      throw new OutfallException(
          ErrorCode.CONFLICT, "this run did not prepare epoch " + commit.epoch().number());
    }
    if (ours) {
      prepared = null;
      if (done) {
        open.rollBack();
      } else {
        open.finish(commit);
      }
    }
    return !done;
  }

  private void step(Consumer<Transactions> work) {
    attempt(
        open -> {
          work.accept(open);
          return true;
        });
  }

  /**
   * Some errors make SQLite roll back by itself, after which another thread's insert would commit
   * on its own. So nothing runs after a failure.
   */
  private synchronized boolean attempt(Predicate<Transactions> work) {
    if (failure instanceof OutfallException first) {
      throw first;
    } else if (failure != null) {
      throw new OutfallException(
          ErrorCode.INTERNAL, "an earlier write failed: " + failure, failure);
    } else if (transactions == null) {
      throw new OutfallException(ErrorCode.CONFLICT, "the run's transaction has ended");
    }
    // It stays set if the work ends in an Error.
    failure = new OutfallException(ErrorCode.INTERNAL, "an earlier write failed");
    try {
      boolean result = work.test(transactions);
      failure = null;
      return result;
    } catch (RuntimeException e) {
      failure = e;
      throw e;
    }
  }
}
