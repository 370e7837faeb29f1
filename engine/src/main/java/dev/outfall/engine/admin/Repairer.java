package dev.outfall.engine.admin;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.engine.Repair;
import dev.outfall.engine.Verification;
import dev.outfall.engine.checkpoint.CheckpointStore;
import dev.outfall.engine.checkpoint.OwnershipCheck;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.run.Attempt;
import dev.outfall.engine.run.DestinationCheckpoint;
import dev.outfall.engine.run.TableQueue;
import dev.outfall.engine.verify.Comparer;
import dev.outfall.engine.verify.DifferenceFile;
import dev.outfall.engine.verify.Findings;
import dev.outfall.engine.verify.Inspection;
import dev.outfall.engine.verify.LivePipeline;
import dev.outfall.engine.verify.Mender;
import dev.outfall.engine.verify.Resemblance;
import dev.outfall.engine.verify.StoredPipeline;
import dev.outfall.engine.verify.Verifier;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Mends the rows in which a pipeline's destinations differ from its source. */
public final class Repairer {
  // After so many rounds in which a row never held still, its table is copied afresh.
  private static final int PATIENT_ROUNDS = 3;

  private final Job job;
  private final Verifier verifier;
  private final RunState state;
  private final Resync resync;
  private final List<Repair.Table> changes = new ArrayList<>();

  // The tables of the current destination whose flags a record has shown to be those of their run.
  private Set<TableName> proved = Set.of();

  public Repairer(Job job, Consumer<String> warnings, @Nullable BufferAllocator parent) {
    this.job = job;
    Mender.requireMendable(job, "repair");
    verifier = new Verifier(job, warnings, parent);
    state = verifier.state;
    resync = new Resync(job, state::warn);
  }

  public Repair repair(Optional<Path> differences) {
    Verification after = verifier.each(differences, this::repair);
    return new Repair(List.copyOf(changes), after);
  }

  private Inspection repair(Comparer comparer, Optional<DifferenceFile> file) {
    Destination destination = comparer.job().output().destination();
    LivePipeline pipeline = ready(destination);
    Inspection last = new Inspection(comparer, pipeline).writingTo(file).locating();
    if (!Mender.canMend(destination)) {
      state.warn(destination.shown() + " cannot be written by key, and is only verified.");
      return last.sampling().run();
    }
    last.run();
    refuseOthersTables(destination, last.found.keySet());
    Map<TableName, Integer> badRows = new HashMap<>();
    Set<TableName> finished = new HashSet<>();
    for (int round = 0; ; round++) {
      Map<TableName, Findings> due = new LinkedHashMap<>(last.found);
      due.entrySet()
          .removeIf(own -> own.getValue().differences() == 0 || finished.contains(own.getKey()));
      if (due.isEmpty()) {
        break;
      }
      requireSafe(last, due, pipeline);
      if (round == 0) {
        requireSameShapes(comparer, due, pipeline);
      }
      due.forEach((table, found) -> requireDeletable(destination, table, found));
      List<TableName> afresh = new ArrayList<>();
      for (Map.Entry<TableName, Findings> own : due.entrySet()) {
        Findings found = own.getValue();
        if (Mender.needsFreshCopy(found, job, own.getKey())
            || (round >= PATIENT_ROUNDS
                && found.complete
                && !found.archive
                && job.mode().seesEveryChange())) {
          afresh.add(own.getKey());
        }
      }
      Optional<Mender> mender = mend(comparer, due, afresh);
      Inspection next = new Inspection(comparer, pipeline).locating().sampling();
      last.found.forEach(
          (table, found) -> {
            if (found.complete && !afresh.contains(table)) {
              next.knowing(table, found);
            }
          });
      last = next.run();
      for (Map.Entry<TableName, Findings> own : due.entrySet()) {
        TableName table = own.getKey();
        Findings before = own.getValue();
        Findings now = last.found.getOrDefault(table, before);
        Set<Long> written = mender.map(each -> each.written.get(table)).orElse(Set.of());
        boolean replaced = afresh.contains(table);
        note(table, destination, replaced ? before : before.goneBy(now, written), replaced);
        badRows.put(table, mender.map(each -> each.badRows(table)).orElse(0));
        boolean goesOn =
            before.complete
                ? job.mode().seesEveryChange()
                    && round < PATIENT_ROUNDS
                    && now.differsBeside(written)
                : now.differences() < before.differences();
        if (replaced && job.mode().checkpointed() && job.output().badRows().tolerated()) {
          // The run that made the copy has kept a dead letter of each row that it lacks.
          badRows.put(table, (int) Math.min(now.missing, job.output().badRows().most()));
        }
        if (replaced || !goesOn) {
          finished.add(table);
        }
      }
    }
    for (Map.Entry<TableName, Findings> own : last.found.entrySet()) {
      long left = own.getValue().differences();
      if (left <= badRows.getOrDefault(own.getKey(), 0)) {
        last.leaveOut(left, own.getKey(), left == 1 ? "is a bad row" : "are bad rows");
        own.getValue().excuse();
      }
    }
    return last;
  }

  /** Returns a pipeline that is made to catch up where no run of it is going. */
  private LivePipeline ready(Destination destination) {
    StoredPipeline stored = new StoredPipeline(job, destination, state);
    if (job.mode().checkpointed()) {
      Positions positions = new Positions(stored.committed());
      if (positions.allTables().isEmpty()) {
        throw Resync.noCheckpoint(job).during("repair");
      }
      List<TableName> own =
          positions.allTables().stream().filter(job.input().selection()::covers).toList();
      proved = own.isEmpty() ? Set.of() : resync.requireSameFlags(destination, own);
      List<TableName> waiting = own.stream().filter(table -> !positions.isWhole(table)).toList();
      if (!waiting.isEmpty()) {
        resync.await(job.destinations(), waiting);
      } else if (job.mode().seesEveryChange() && !resync.isLive()) {
        resync.letCatchUp();
      }
    }
    return new LivePipeline() {
      @Override
      public Checkpoint committed() {
        return stored.committed();
      }

      @Override
      public Optional<BooleanSupplier> mark(Positions positions) {
        return stored.mark(
            positions,
            () -> {
              resync.letCatchUp();
              return true;
            });
      }
    };
  }

  /** Refuses before anything is written. */
  private void requireSafe(Inspection last, Map<TableName, Findings> due, LivePipeline pipeline) {
    if (!last.settled) {
      throw new OutfallException(ErrorCode.UNAVAILABLE, "the running pipeline has not caught up")
          .during("repair " + job.errors().sink())
          .hint("Repair again once it has, or wait longer with --retry-for.");
    }
    Positions positions = new Positions(pipeline.committed());
    due.forEach(
        (table, found) -> {
          if (job.mode().checkpointed() && !positions.knows(table)) {
            throw Errors.conflict("its pipeline has not copied it yet")
                .during("repair " + table)
                .hint("Run the pipeline first, or pick its tables with --table.");
          } else if (!found.keyed && (found.archive || found.routed)) {
            throw Errors.conflict(
                    "it has no key, and a fresh copy could not tell which of its rows to remove")
                .during("repair " + table)
                .hint("Name the columns that identify a row with --key.");
          } else if (!found.keyed && found.ownColumn.isPresent()) {
            throw Errors.conflict(
                    "it has no key, and a fresh copy would lose the values of \"%s\", which only the copy has"
                        .formatted(found.ownColumn.get()))
                .during("repair " + table)
                .hint("Name the columns that identify a row with --key, or drop that column.");
          } else if (found.softDeleted && found.extra > 0) {
            throw Comparer.softDeleted(table);
          }
          if (job.rules().of(table).transforms().limit().isPresent()) {
            throw Errors.conflict("--limit may choose other rows than the run did")
                .during("mend " + table)
                .hint("Run the pipeline again, with --write replace.");
          }
          job.scripts().requireUntouched(job.rules().of(table).destinationOf(table).toString());
        });
  }

  private void requireDeletable(Destination destination, TableName table, Findings found) {
    Shapes shapes = new Shapes(job.output().id(), job.rules(), destination);
    if (!job.mode().checkpointed()
        && shapes.ofFullRead(table).filter(Shapes.Note::shared).isPresent()) {
      job.input().mending().requireDeletableAmongOthers(table, found.extra, found.storedRows);
    }
    job.input().mending().requireDeletable(table, found.extra, found.storedRows);
  }

  /** Under other flags, what the run has hidden would look like damage. */
  private void requireSameShapes(
      Comparer comparer, Map<TableName, Findings> due, LivePipeline pipeline) {
    if (!job.mode().checkpointed()) {
      Destination destination = comparer.job().output().destination();
      proved = new FlagCheck(job, state::warn).ofFullRead(destination, due.keySet());
    }
    Map<TableName, Findings> unproved = new LinkedHashMap<>(due);
    unproved.keySet().removeAll(proved);
    Resemblance.require(comparer, pipeline.committed(), unproved);
  }

  /** Another pipeline's run could write a newer row between this one's read and its commit. */
  private void refuseOthersTables(Destination destination, Set<TableName> tables) {
    List<Progress> all =
        new CheckpointStore(job.output().id(), destination).use(ProgressStore::peek);
    Optional<Map.Entry<TableName, String>> owned =
        new OwnershipCheck(job.output().id()).ownerAmong(job.rules(), all, tables);
    if (owned.isPresent()) {
      throw Errors.conflict("the pipeline " + owned.get().getValue() + " writes there")
          .during("repair " + owned.get().getKey())
          .hint(
              "Pass the addresses and flags of its run, such as --read and --name. If two pipelines share the table, neither can repair it.");
    }
  }

  private Optional<Mender> mend(
      Comparer comparer, Map<TableName, Findings> due, List<TableName> afresh) {
    Destination destination = comparer.job().output().destination();
    WriteSpec.BadRows badRows =
        job.output().badRows().tolerated() ? WriteSpec.BadRows.SKIP : WriteSpec.BadRows.FAIL;
    Job own = job.with(List.of(destination), job.mode(), badRows);
    AtomicReference<Mender> used = new AtomicReference<>();
    Function<Attempt, Mender> mender =
        attempt -> {
          used.set(new Mender(comparer, attempt.fanOut, attempt.fanOut.first()));
          return used.get();
        };
    Map<TableName, Findings> byKey = new LinkedHashMap<>(due);
    afresh.forEach(byKey::remove);
    if (!job.mode().checkpointed()) {
      RunState scratch = new RunState(own.output(), state::warn);
      TableQueue queue = new TableQueue(own.input().selection(), scratch.failedTables);
      new Attempt(own, scratch, queue, comparer.allocator(), 0)
          .run(
              attempt -> {
                attempt.openForOneCommit();
                mender.apply(attempt).mend(due, Checkpoint.START, attempt::commitAll);
                return Outcome.DONE;
              });
    } else {
      if (!afresh.isEmpty()) {
        resync.copy(job.destinations(), afresh);
      }
      if (!byKey.isEmpty()) {
        Visit.pay(
            own,
            comparer.allocator(),
            state::warn,
            (attempt, checkpoints) ->
                mender
                    .apply(attempt)
                    .mend(
                        byKey,
                        checkpoints.whole(attempt.fanOut.first()),
                        () -> checkpoints.commitState(stored -> forgetEmptied(stored, byKey))));
      }
    }
    return Optional.ofNullable(used.get());
  }

  /** A table that the repair itself empties must not stop the next poll. */
  private static void forgetEmptied(DestinationCheckpoint stored, Map<TableName, Findings> mended) {
    Map<String, String> rows = new TreeMap<>(stored.get(StateKey.ROWS));
    mended.forEach(
        (table, found) -> {
          if (found.extra == found.storedRows && found.missing == 0) {
            rows.remove(table.qualified());
          }
        });
    stored.set(StateKey.ROWS, rows);
  }

  private void note(TableName table, Destination destination, Findings mended, boolean replaced) {
    Repair.Table old =
        changes.stream()
            .filter(
                own -> own.name().equals(table) && own.destination().equals(destination.shown()))
            .findFirst()
            .orElse(new Repair.Table(table, destination.shown(), 0, 0, 0, false));
    changes.remove(old);
    changes.add(
        new Repair.Table(
            table,
            destination.shown(),
            old.inserted() + mended.missing,
            old.updated() + mended.changed,
            old.deleted() + mended.extra,
            replaced));
  }
}
