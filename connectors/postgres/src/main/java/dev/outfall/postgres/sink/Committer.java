package dev.outfall.postgres.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.CommitStore;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.sink.BatchCommits;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.postgres.catalog.OwnTables;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgErrors;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.stage.Destination;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The table of checkpoints, or of batch jobs, as the store of one transaction's commit. */
final class Committer implements CommitStore<CommitStore.Fenced> {
  private static final String JOBS = "_outfall_commits";
  // The timeline, because after a failover another transaction may have the same number.
  private static final String TIMELINE = "left(pg_walfile_name(pg_current_wal_lsn()), 8)";
  // For a server that refuses that, as Aurora does. A restart then leaves the outcome unknown too.
  private static final String START_TIME = "pg_postmaster_start_time()::text";

  private final Server server;
  private final Destination destination;
  private final SinkContext context;
  private final Predicate<Commit> switchover;
  private @Nullable CheckpointTable checkpoints;
  private @Nullable String jobs;
  private @Nullable String timeline;
  private @Nullable Sent sent;

  /** The transaction that was last asked to commit. */
  private record Sent(String xid, String timeline, boolean xidIsDurable) {}

  /**
   * Takes what moves the staged rows. That says whether no crash can make the server give the
   * transaction's number out again.
   */
  Committer(
      Server server, Destination destination, SinkContext context, Predicate<Commit> switchover) {
    this.server = server;
    this.destination = destination;
    this.context = context;
    this.switchover = switchover;
    if (context.role() == SinkContext.Role.COMMITTER && !context.checkpointed()) {
      jobs = findOrCreateJobs();
      destination.commit();
    }
  }

  @Override
  public Fenced takeFence(String pipeline) {
    CheckpointTable table = PgCheckpoints.findOrCreate(destination, pipeline);
    Fenced taken =
        destination
            .locks()
            .waiting(List.of(table.name()), Locks.Mode.CHANGE, () -> table.takeFence(pipeline));
    checkpoints = table;
    destination.commit();
    return taken;
  }

  @Override
  public Fenced read(Epoch epoch) {
    PgSession session = destination.session();
    if (checkpoints != null) {
      return checkpoints.lock(epoch.pipeline());
    }
    return jobs == null ? Fenced.NONE : jobsOn(session).claim(epoch, context.clock().instant());
  }

  @Override
  public BooleanSupplier stage(Fenced seen, Commit commit, Optional<Progress> progress) {
    PgSession session = destination.session();
    boolean xidIsDurable = switchover.test(commit);
    // A source may forget what this commit holds, so a crash must not undo it.
    if (checkpoints != null && progress.isPresent()) {
      session.commitDurably();
      checkpoints.store(progress.get());
    } else if (jobs != null) {
      session.commitDurably();
      jobsOn(session).expire(context.clock().instant());
    }
    String sql = "SELECT txid_current(), " + timeline(session);
    sent =
        session
            .query(sql, row -> new Sent(row.getString(1), row.getString(2), xidIsDurable))
            .get(0);
    server.shield(session);
    return () -> {
      try {
        destination.commit();
        return true;
      } finally {
        server.unshield(session);
      }
    };
  }

  @Override
  public void undo(boolean dropRows) {
    destination.rest();
  }

  @Override
  public OutfallException giveUp(OutfallException error) {
    destination.abandon();
    return error;
  }

  /** Anything short of a plain refusal may have come after the commit took effect. */
  @Override
  public boolean isRefusal(Step step, OutfallException error, Commit commit) {
    return step != Step.SWAP || PgErrors.state(error).matches("(23|40|P0)...");
  }

  @Override
  public Optional<CommitOutcome> settle(Commit commit, OutfallException lost) {
    try (PgSession aside = server.connectAside()) {
      return Optional.of(ask(aside.begin(), commit, requireNonNull(sent)));
    } catch (OutfallException e) {
      return Optional.of(new CommitOutcome.Unknown(e));
    }
  }

  private CommitOutcome ask(PgSession aside, Commit commit, Sent asked) {
    String sql = "SELECT txid_status(?::bigint) WHERE " + timeline(aside) + " = ?";
    String status =
        jobs == null
            ? aside.first(sql, asked.xid, asked.timeline).orElse("")
            : jobsOn(aside).claim(commit.epoch(), context.clock().instant()).includes(commit)
                ? "committed"
                : "aborted";
    if (status.equals("committed") && (asked.xidIsDurable || jobs != null)) {
      return CommitOutcome.ALREADY_COMMITTED;
    } else if (status.equals("aborted")) {
      return new CommitOutcome.Failed(
          new OutfallException(ErrorCode.UNAVAILABLE, "the connection was lost before the commit"));
    }
    return new CommitOutcome.Unknown(
        status.equals("in progress")
            ? new OutfallException(ErrorCode.UNAVAILABLE, "the server has not finished it")
            : new OutfallException(
                ErrorCode.IO, "the connection was lost, and the server cannot tell"));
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

  /** Two jobs that remove the same old records do not wait for each other. */
  private BatchCommits jobsOn(PgSession session) {
    return new BatchCommits(
        session,
        "INSERT INTO " + jobs + " VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        "DELETE FROM %s WHERE ctid IN (SELECT ctid FROM %1$s WHERE committed_at < ? FOR UPDATE SKIP LOCKED)"
            .formatted(jobs));
  }

  private String findOrCreateJobs() {
    for (OwnTables.Found table : OwnTables.findOrLock(destination.session(), JOBS)) {
      if (table.writable()) {
        return table.name();
      }
    }
    String table = destination.placeFor(JOBS);
    destination
        .session()
        .execute(
            "CREATE TABLE IF NOT EXISTS "
                + table
                + " (pipeline text, lineage text, epoch bigint, committed_at timestamptz NOT NULL, PRIMARY KEY (pipeline, lineage, epoch))");
    return table;
  }
}
