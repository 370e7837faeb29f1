package dev.outfall.postgres.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgErrors;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Takes the fence, commits an epoch, and tells truly how that ended. */
final class Committer {
  // The timeline, because after a failover another transaction may have the same number.
  private static final String TIMELINE = "left(pg_walfile_name(pg_current_wal_lsn()), 8)";

  // For a server that refuses that, as Aurora does. A restart then leaves the outcome unknown too.
  private static final String START_TIME = "pg_postmaster_start_time()::text";

  private final Server server;
  private final Destination destination;
  private final SinkContext context;
  private @Nullable CheckpointTable checkpoints;
  private @Nullable BatchCommits records;
  private long fence;
  private @Nullable String timeline;
  private @Nullable Epoch committed;
  private @Nullable Doubt doubt;

  /** A COMMIT without an answer. */
  private record Doubt(Epoch epoch, String xid, String timeline, boolean xidIsDurable) {}

  Committer(Server server, Destination destination, SinkContext context) {
    this.server = server;
    this.destination = destination;
    this.context = context;
  }

  Optional<Progress> open() {
    if (!context.checkpointed()) {
      if (context.role() == SinkContext.Role.COMMITTER) {
        records = BatchCommits.findOrCreate(destination);
        destination.commit();
      }
      return Optional.empty();
    }
    CheckpointTable table = PgCheckpoints.findOrCreate(destination, context.pipeline());
    CheckpointTable.Fenced taken =
        destination
            .locks()
            .waiting(
                List.of(table.name()),
                Locks.Mode.CHANGE,
                () -> table.takeFence(context.pipeline()));
    checkpoints = table;
    fence = taken.fence();
    destination.commit();
    return taken.progress();
  }

  /**
   * Commits.
   *
   * @param switchover moves the staged rows; absent if this instance has not prepared the epoch
   * @param xidIsDurable whether no crash can make the server give the transaction's number out
   *     again
   */
  CommitOutcome commit(Commit commit, Optional<Runnable> switchover, boolean xidIsDurable) {
    Epoch epoch = commit.epoch();
    if (doubt != null && doubt.epoch().equals(epoch)) {
      return ask(doubt);
    }
    Doubt pending;
    try {
      PgSession session = destination.session();
      Optional<CommitOutcome> refusal = refuse(session, epoch);
      if (refusal.isPresent()) {
        destination.rest();
        return refusal.get();
      }
      switchover
          .orElseThrow(
              () -> new OutfallException(ErrorCode.CONFLICT, "this run has not staged that epoch"))
          .run();
      if (checkpoints != null && commit.checkpoint().isPresent()) {
        // A source may forget what this commit holds, so a crash must not undo it.
        session.commitDurably();
        checkpoints.store(
            new Progress(epoch, commit.checkpoint().get(), context.clock().instant()));
      }
      if (records != null) {
        session.commitDurably();
        records.expire(session, context.clock().instant());
      }
      pending =
          session
              .query(
                  "SELECT txid_current(), " + timeline(session),
                  row -> new Doubt(epoch, row.getString(1), row.getString(2), xidIsDurable))
              .get(0);
      server.shield(session);
    } catch (OutfallException e) {
      destination.abandon();
      return new CommitOutcome.Failed(e);
    }
    return finish(pending);
  }

  /** Returns the outcome of a commit that must change nothing. */
  private Optional<CommitOutcome> refuse(PgSession session, Epoch epoch) {
    if (checkpoints != null) {
      return checkpoints.refuse(epoch, fence);
    }
    boolean done =
        records != null
            ? !records.claim(session, epoch, context.clock().instant())
            : epoch.equals(committed);
    return done ? Optional.of(CommitOutcome.ALREADY_COMMITTED) : Optional.empty();
  }

  /** Returns SQL for what changes when another server takes this one's place. */
  private String timeline(PgSession session) {
    if (timeline == null) {
      timeline =
          session.attempt(() -> session.execute("SELECT " + TIMELINE)).isEmpty()
              ? TIMELINE
              : START_TIME;
    }
    return timeline;
  }

  private CommitOutcome finish(Doubt pending) {
    PgSession session = destination.session();
    try {
      destination.commit();
      committed = pending.epoch();
      return CommitOutcome.COMMITTED;
    } catch (OutfallException e) {
      // Anything short of a plain refusal may have come after the commit took effect.
      if (PgErrors.state(e).matches("(23|40|P0)...")) {
        return new CommitOutcome.Failed(e);
      }
      doubt = pending;
      return new CommitOutcome.Unknown(e);
    } finally {
      server.unshield(session);
    }
  }

  private CommitOutcome ask(Doubt asked) {

    try (PgSession aside = server.connectAside()) {
      aside.begin();
      String sql = "SELECT txid_status(?::bigint) WHERE " + timeline(aside) + " = ?";
      String status =
          records == null
              ? aside.first(sql, asked.xid(), asked.timeline()).orElse("")
              : refuse(aside, asked.epoch()).isPresent() ? "committed" : "aborted";
      if (status.equals("committed") && (asked.xidIsDurable() || records != null)) {
        return CommitOutcome.ALREADY_COMMITTED;
      } else if (status.equals("aborted")) {
        return new CommitOutcome.Failed(
            new OutfallException(
                ErrorCode.UNAVAILABLE, "the connection was lost before the commit"));
      }
      return new CommitOutcome.Unknown(
          status.equals("in progress")
              ? new OutfallException(ErrorCode.UNAVAILABLE, "the server has not finished it")
              : new OutfallException(
                  ErrorCode.IO, "the connection was lost, and the server cannot tell"));
    } catch (OutfallException e) {
      return new CommitOutcome.Unknown(e);
    }
  }
}
