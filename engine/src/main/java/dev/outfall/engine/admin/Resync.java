package dev.outfall.engine.admin;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.engine.checkpoint.CheckpointStore;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.verify.Comparer;
import dev.outfall.engine.verify.Mender;
import dev.outfall.engine.verify.StoredPipeline;
import dev.outfall.engine.write.SinkSession;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;

/** Has tables of a pipeline copied afresh: by its follower if one runs, and else at once. */
public final class Resync {
  private static final Duration PAUSE = Duration.ofMillis(200);
  // A follower lets go of the log while it waits for a visit, and takes a moment to come back.
  private static final Duration COMEBACK = Duration.ofSeconds(10);

  private final Job job;
  private final Consumer<String> warnings;
  private final RunState state;
  private Instant lastLive = Instant.MIN;
  private boolean wasLive;

  public Resync(Job job, Consumer<String> warnings) {
    this.job = job;
    this.warnings = warnings;
    state = new RunState(job.output(), warnings);
  }

  /** Returns the selected tables, once their fresh copies have committed. */
  public List<TableName> ofSelected() {
    if (job.input().selection().tables().isEmpty()) {
      throw Errors.usage("it needs --table").during("resync");
    } else if (job.mode() == ReadStrategy.INCREMENTAL && job.input().cursors().isEmpty()) {
      throw Errors.usage("its source may have let go of rows, as of a file that was removed")
          .during("resync")
          .hint("To read again what is there, empty the table and run outfall reset.");
    }
    Positions positions = positions(job.output().destination());
    if (positions.allTables().isEmpty()) {
      throw noCheckpoint(job).during("resync");
    }
    List<TableName> tables = job.input().selection().pick(positions.allTables(), List.of());
    for (TableName table : tables) {
      job.scripts().requireUntouched(job.rules().of(table).destinationOf(table).toString());
      Optional<Position> position = positions.find(table);
      if (position
          .flatMap(own -> job.askLog(feed -> feed.keepsArchive(table, own.source())))
          .orElse(false)) {
        throw Errors.conflict("a fresh copy would lack the rows that only the destination has kept")
            .during("resync " + table)
            .hint(
                "Use verify --repair, which keeps them. Or save them, and run "
                    + Errors.resetOf(table)
                    + ".");
      }
    }
    if (!isLive()) {
      // The run that makes the copies is one of all tables.
      requireSameFlags(job.output().destination(), withCurrent(tables));
      requireSameDeletes(tables, positions);
    }
    copy(job.destinations(), tables);
    return tables;
  }

  private void requireSameDeletes(List<TableName> tables, Positions positions) {
    try (BufferAllocator allocator = SinkSession.allocator(null)) {
      for (Destination destination : job.destinations()) {
        if (Mender.canMend(destination) && !job.rules().keepsHistory()) {
          Comparer comparer =
              new Comparer(job.only(destination), allocator, warning -> {}, state.cancellation);
          for (TableName table : tables) {
            positions.written(table).ifPresent(own -> comparer.requireSameDeletes(table, own));
          }
        }
      }
    }
  }

  static OutfallException noCheckpoint(Job job) {
    return new OutfallException(
            ErrorCode.NOT_FOUND,
            "the pipeline " + job.name() + " has no checkpoint in " + job.errors().sink())
        .hint("Pass the addresses and flags of its run, such as --read, --into and --name.");
  }

  /** See {@link FlagCheck}. */
  Set<TableName> requireSameFlags(Destination destination, Collection<TableName> tables) {
    return new FlagCheck(job, warnings).ofCheckpoint(checkpoint(destination), tables);
  }

  /** The tables stay as they are until their fresh copies commit. */
  void copy(List<Destination> destinations, List<TableName> tables) {
    for (TableName table : tables) {
      if (job.mode() == ReadStrategy.INCREMENTAL
          && !job.rules().of(table).routingColumns().isEmpty()) {
        throw Errors.conflict("a cursor does not tell which tables its rows were routed to")
            .during("copy " + table + " afresh")
            .hint("Empty those tables, and run " + Errors.resetOf(table) + ".");
      }
    }
    try (BufferAllocator allocator = SinkSession.allocator(null)) {
      for (Destination destination : destinations) {
        Visit.pay(
            job.with(List.of(destination), job.mode(), WriteSpec.BadRows.FAIL),
            allocator,
            warnings,
            (attempt, checkpoints) -> {
              tables.forEach(checkpoints.positions()::expire);
              checkpoints.commitState(own -> {});
            });
      }
    }
    await(destinations, tables);
  }

  /** Runs the pipeline once, and says whether that was left to this process. */
  private boolean catchUp(Collection<TableName> more) {
    Set<TableName> tables = withCurrent(more);
    // Also if a follower was to do the work, and has ended since.
    requireSameFlags(job.output().destination(), tables);
    try {
      return Visit.runOnce(job, tables, warnings);
    } catch (OutfallException e) {
      // A follower may have begun just now.
      if (e.code() == ErrorCode.LOCK_TIMEOUT && isLive()) {
        return false;
      }
      throw e;
    }
  }

  private Set<TableName> withCurrent(Collection<TableName> more) {
    Set<TableName> tables = new LinkedHashSet<>(more);
    job.destinations().forEach(each -> tables.addAll(positions(each).tables()));
    return tables;
  }

  void await(List<Destination> destinations, List<TableName> tables) {
    BooleanSupplier done =
        () ->
            destinations.stream()
                .allMatch(own -> tables.stream().allMatch(positions(own)::isWhole));
    // A follower of a cursor shows itself only by taking the fence back.
    long patientUntil = System.nanoTime();
    for (boolean live = isLive(); !done.getAsBoolean(); live = isLive()) {
      if (live || System.nanoTime() - patientUntil < 0) {
        state.pause(PAUSE);
      } else if (catchUp(tables)) {
        return;
      } else if (!job.mode().seesEveryChange()) {
        patientUntil = System.nanoTime() + Duration.ofHours(1).toNanos();
        state.warn("The running pipeline makes the fresh copy. Waiting for it.");
      }
    }
  }

  /** Whether a run reads the log, or has only just stopped to. */
  boolean isLive() {
    boolean live = new StoredPipeline(job, job.output().destination(), state).isLive();
    lastLive = live || wasLive ? Instant.now() : lastLive;
    wasLive = live;
    return lastLive.plus(COMEBACK).isAfter(Instant.now());
  }

  /** Runs the pipeline once, unless a follower is there. It then only waits a moment. */
  void letCatchUp() {
    if (isLive()) {
      state.pause(PAUSE);
    } else {
      catchUp(List.of());
    }
  }

  private Positions positions(Destination destination) {
    return new Positions(checkpoint(destination));
  }

  private Checkpoint checkpoint(Destination destination) {
    CheckpointStore store = new CheckpointStore(job.output().id(), destination);
    return job.output()
        .backoff()
        .retry(
            () -> store.peek().map(Progress::checkpoint).orElse(Checkpoint.START),
            error -> error.code() == ErrorCode.LOCK_TIMEOUT,
            (error, wait) -> state.pause(wait));
  }
}
