package dev.outfall.sqlite.sink;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.sqlite.client.Database;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** The transactions of an open sink: one for a full read, else one per epoch, under the fence. */
final class Transactions {
  private final Database database;
  private final SinkContext context;
  private final Versions versions;
  private final Tables tables;
  // The changes to tables that no commit holds. Each transaction begins by making them.
  private final Map<TableName, List<Consumer<Tables>>> changes = new LinkedHashMap<>();
  private OptionalLong fence = OptionalLong.empty();
  private boolean open = true;

  /** Takes a connection that holds the write lock. */
  Transactions(Database database, SinkContext context) {
    this.database = database;
    this.context = context;
    versions = new Versions(database);
    tables = new Tables(database, context, versions);
  }

  /** Takes the fence for good, and lets go of the lock. */
  Optional<Progress> takeFence() {
    CheckpointTable checkpoints = Checkpoints.in(database);
    checkpoints.create("BLOB");
    CheckpointTable.Fenced taken = checkpoints.takeFence(context.pipeline());
    fence = OptionalLong.of(taken.fence());
    end("COMMIT");
    return taken.progress();
  }

  boolean isOpen() {
    return open;
  }

  TableLookup.Entry lookUp(TableName name) {
    return tables.lookUp(name);
  }

  /** Between epochs the change waits for the next one, as a poll may well find no rows. */
  void change(TableName table, Consumer<Tables> change) {
    changes.computeIfAbsent(table, name -> new ArrayList<>()).add(change);
    if (open) {
      change.accept(tables);
    }
  }

  /** Tries the changes that wait and undoes them, so that a refusal comes before any row. */
  void rehearse(TableName table) {
    if (!open) {
      lock();
      Tables trial = new Tables(database, context, versions);
      changes.getOrDefault(table, List.of()).forEach(change -> change.accept(trial));
      end("ROLLBACK");
    }
  }

  /** Returns the tables, within the epoch's transaction. */
  Tables begin() {
    if (!open) {
      lock();
      changes.values().forEach(list -> list.forEach(change -> change.accept(tables)));
    }
    return tables;
  }

  /** Asks the stored progress, and leaves the transaction as it is. */
  boolean hasCommitted(Epoch epoch) {
    if (fence.isEmpty()) {
      return false;
    }
    boolean between = !open;
    if (between) {
      lock();
    }
    boolean stored = wouldEndAs(CommitOutcome.ALREADY_COMMITTED, epoch);
    if (between) {
      end("ROLLBACK");
    }
    return stored;
  }

  /** Does all that comes before the commit itself. */
  void finish(Commit commit) {
    begin().check();
    if (fence.isPresent() && commit.checkpoint().isPresent()) {
      Checkpoints.in(database)
          .store(
              new Progress(commit.epoch(), commit.checkpoint().get(), context.clock().instant()));
    }
  }

  void commit() {
    end("COMMIT");
    changes.clear();
  }

  /** Drops the epoch's rows. Its changes to tables are made again by the next one. */
  void rollBack() {
    if (open) {
      end("ROLLBACK");
    }
  }

  /** Under the write lock the fence cannot move, so one look at it serves the whole transaction. */
  private void lock() {
    database.execute("BEGIN IMMEDIATE");
    open = true;
    if (fence.isPresent()
        && wouldEndAs(CommitOutcome.FENCED, new Epoch(context.pipeline(), "", 0))) {
      end("ROLLBACK");
      throw CommitOutcome.Fenced.error();
    }
  }

  private boolean wouldEndAs(CommitOutcome outcome, Epoch epoch) {
    return Checkpoints.in(database).refuse(epoch, fence.getAsLong()).equals(Optional.of(outcome));
  }

  private void end(String how) {
    database.execute(how);
    open = false;
  }
}
