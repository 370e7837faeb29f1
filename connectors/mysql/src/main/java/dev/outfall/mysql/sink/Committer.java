package dev.outfall.mysql.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.SessionPool;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes an epoch visible: its transaction, its checkpoint, and the names of its new tables. */
final class Committer {
  private final Server server;
  private final SinkContext context;
  private final MysqlSession session;
  private final EpochTransaction transaction;
  private final NewTables created;
  private final long fence;
  private @Nullable Epoch prepared;
  private @Nullable Epoch committed;
  private @Nullable OutfallException unknown;
  private boolean records;
  private boolean changedRows;

  Committer(
      Server server,
      SinkContext context,
      MysqlSession session,
      EpochTransaction transaction,
      NewTables created,
      long fence) {
    this.server = server;
    this.context = context;
    this.session = session;
    this.transaction = transaction;
    this.created = created;
    this.fence = fence;
  }

  /** Takes a session outside the transaction, for the DDL that the commit needs. */
  void prepare(Epoch epoch, SessionPool<WriteSession> pool) {
    changedRows = transaction.hasWrites();
    boolean mustRecord = !created.isEmpty() && (changedRows || context.checkpointed());
    // Without a checkpoint, only the record can tell what became of a COMMIT whose answer is lost.
    records =
        (mustRecord || (changedRows && !context.checkpointed()))
            && pool.call(aside -> NewTables.provideRecord(aside.sql));
    if (mustRecord && !records) {
      throw new OutfallException(
              ErrorCode.ACCESS_DENIED, "the user may not write " + NewTables.COMMITS)
          .hint("Grant CREATE, SELECT, INSERT and DELETE on that table.");
    }
    transaction.finish();
    prepared = epoch;
  }

  CommitOutcome commit(Commit commit) {
    Epoch epoch = commit.epoch();
    if (unknown != null) {
      return context.checkpointed() ? new CommitOutcome.Unknown(unknown) : settle(epoch, unknown);
    } else if (!context.checkpointed() && epoch.equals(committed)) {
      return CommitOutcome.ALREADY_COMMITTED;
    }
    try {
      server.sessions().shield(session);
      Optional<CommitOutcome> refused = stage(commit);
      return refused.isPresent() ? refused.get() : show(epoch);
    } catch (OutfallException e) {
      session.cutOff();
      OutfallException error = explained(e);
      return error.code() == ErrorCode.FENCED
          ? CommitOutcome.FENCED
          : new CommitOutcome.Failed(error);
    } finally {
      server.sessions().unshield(session);
    }
  }

  /** A successor ends this run's session, which must not pass for an outage and be retried. */
  OutfallException explained(OutfallException error) {
    return error.retryable()
            && context.checkpointed()
            && Checkpoints.isOvertaken(server, context.pipeline(), fence)
        ? CommitOutcome.Fenced.error()
        : error;
  }

  /** Does all that can still be taken back, and returns the outcome if that is to happen. */
  private Optional<CommitOutcome> stage(Commit commit) {
    boolean ours = commit.epoch().equals(prepared);
    if (context.checkpointed()) {
      // On its own, so that a repeated commit leaves the next epoch's writes alone.
      if (ours) {
        transaction.begin();
      }
      Optional<CommitOutcome> refused = Checkpoints.on(session).refuse(commit.epoch(), fence);
      if (refused.isPresent()) {
        if (ours) {
          transaction.end("ROLLBACK");
        }
        return refused;
      }
    }
    if (!ours) {
      throw new OutfallException(
          ErrorCode.CONFLICT, "this run did not prepare epoch " + commit.epoch().number());
    }
    created.reserve(session);
    if (records) {
      created.record(session);
    }
    commit
        .checkpoint()
        .filter(unused -> context.checkpointed())
        .ifPresent(
            at ->
                Checkpoints.on(session)
                    .store(new Progress(commit.epoch(), at, context.clock().instant())));
    return Optional.empty();
  }

  private CommitOutcome show(Epoch epoch) {
    try {
      transaction.end("COMMIT");
      created.publish(session);
    } catch (OutfallException e) {
      if (!changedRows && !context.checkpointed() && !e.retryable()) {
        // The RENAME was all there was to do, and the server has refused it.
        throw e;
      }
      session.cutOff();
      unknown = e;
      return new CommitOutcome.Unknown(e);
    }
    return done(session, epoch);
  }

  private CommitOutcome settle(Epoch epoch, OutfallException lost) {
    if (changedRows && !records) {
      return new CommitOutcome.Unknown(lost);
    }
    try (MysqlSession aside = server.connectAside()) {
      boolean happened = created.settle(aside, records);
      unknown = null;
      return happened ? done(aside, epoch) : new CommitOutcome.Failed(lost);
    } catch (OutfallException e) {
      return new CommitOutcome.Unknown(e);
    }
  }

  private CommitOutcome done(MysqlSession on, Epoch epoch) {
    committed = epoch;
    prepared = null;
    try {
      created.forget(on, records);
    } catch (OutfallException e) {
      // The commit stands, and its record is harmless. The next step finds the session gone.
      on.cutOff();
    }
    return CommitOutcome.COMMITTED;
  }
}
