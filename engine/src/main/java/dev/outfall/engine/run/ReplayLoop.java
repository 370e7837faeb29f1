package dev.outfall.engine.run;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.deadletter.DeadLetter;
import dev.outfall.engine.deadletter.DeadLetterReader;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.write.SinkSession;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * The run loop that applies dead letters again. The pipeline's checkpoint lists those that are
 * done.
 *
 * @param original the job as it ran, whose write modes the letters get
 */
public record ReplayLoop(Job original, List<DeadLetter> letters, Attempt attempt) {

  public static Runner runner(
      Job original, Path file, Consumer<String> warnings, @Nullable BufferAllocator allocator) {
    List<DeadLetter> all = read(original, file);
    // A letter that is rejected again stays in its file, so there is no limit.
    Job job =
        original.with(original.destinations(), ReadStrategy.INCREMENTAL, WriteSpec.BadRows.SKIP);
    Function<Attempt, Outcome> loop =
        attempt -> {
          Destination destination = attempt.job.output().destination();
          List<DeadLetter> own = all.stream().filter(each -> each.concerns(destination)).toList();
          return new ReplayLoop(original.only(destination), own, attempt).run();
        };
    // Each destination lacks other rows, and has its own list of those that are done.
    return new Runner(
        job, job.destinations().stream().map(job::only).toList(), loop, warnings, allocator);
  }

  private static List<DeadLetter> read(Job original, Path file) {
    Map<String, DeadLetter> byId = new LinkedHashMap<>();
    List<String> faults = new ArrayList<>();
    try {
      DeadLetterReader.read(file, letter -> byId.put(letter.text("id"), letter), faults::add);
    } catch (IOException e) {
      boolean missing = e instanceof NoSuchFileException;
      ErrorCode code = missing ? ErrorCode.NOT_FOUND : ErrorCode.IO;
      String reason = missing ? "the file does not exist" : e.toString();
      throw new OutfallException(code, reason, e).during("read " + file);
    }
    if (!faults.isEmpty()) {
      throw new OutfallException(ErrorCode.BAD_INPUT, faults.get(0))
          .during("read " + file)
          .hint("Mend that line, or remove it.");
    }
    List<DeadLetter> own =
        byId.values().stream()
            .filter(each -> each.text("pipeline").equals(original.name()))
            .toList();
    if (own.isEmpty() && !byId.isEmpty()) {
      String owner = byId.values().iterator().next().text("pipeline");
      throw Errors.conflict("its letters are of the pipeline " + owner + ", not " + original.name())
          .during("replay " + file)
          .hint("Pass the flags of the run that wrote them, or --name " + owner + ".");
    }
    return own;
  }

  private Outcome run() {
    try (CheckpointCoordinator checkpoints = new CheckpointCoordinator(attempt)) {
      // The source is read after the fence is taken, so no run can write a newer row in between.
      Positions positions = checkpoints.open(checkpoints::positions).orElseThrow();
      SinkSession session = attempt.fanOut.first();
      DestinationCheckpoint checkpoint = checkpoints.of(session);
      Set<String> done = new LinkedHashSet<>(checkpoint.get(StateKey.REPLAYED));
      Map<String, List<DeadLetter>> open = new LinkedHashMap<>();
      for (DeadLetter each : due(done, checkpoint)) {
        open.computeIfAbsent(each.text("table"), table -> new ArrayList<>()).add(each);
      }
      if (open.isEmpty()) {
        return Outcome.DONE;
      }
      for (TableName table : positions.loads().keySet()) {
        if (open.containsKey(table.toString())) {
          throw Errors.conflict("the snapshot of " + table + " is not finished")
              .during("replay")
              .hint("Run the pipeline first.");
        }
      }
      List<SourceTable> tables =
          attempt.openSource(original.input().selection(), true, Source::open).stream()
              .filter(table -> open.containsKey(table.resource().name().toString()))
              .toList();
      Planner planner = new Planner(original.rules(), original.output(), attempt.state);
      Map<String, TableReplay> replays = new LinkedHashMap<>();
      for (TablePlan plan :
          attempt.reading(() -> planner.plan(attempt.fanOut, tables, positions))) {
        String name = plan.name().toString();
        List<DeadLetter> own = requireNonNull(open.remove(name));
        replays.put(name, new TableReplay(original.rules(), plan.lead(), positions, own, attempt));
      }
      if (!open.isEmpty()) {
        String name = open.keySet().iterator().next();
        throw new OutfallException(
                ErrorCode.NOT_FOUND,
                "there are letters of " + name + ", which this pipeline does not read")
            .hint("Pass the flags of the run that wrote them.");
      }
      session.badRows.sendTo(bad -> requireNonNull(replays.get(bad.table())).rejected(bad));
      List<TablePlan> writes = new ArrayList<>();
      for (SourceTable table : tables) {
        TableReplay replay = requireNonNull(replays.get(table.resource().name().toString()));
        boolean sameFlags = replay.asksSource() && holdToRun(table.resource(), checkpoint);
        writes.add(attempt.reading(() -> replay.plan(sameFlags)));
      }
      attempt.closeSource();
      writes.forEach(plan -> attempt.ensure(plan, List.of()));
      attempt.copy(writes, (plan, batch) -> true);
      checkpoints.commitState(
          own -> {
            replays.values().forEach(replay -> done.addAll(replay.applied()));
            own.set(StateKey.REPLAYED, List.copyOf(done));
          });
      return Outcome.DONE;
    }
  }

  /** Refuses other flags than the run's, and says whether they are known to be the same. */
  private boolean holdToRun(Resource table, DestinationCheckpoint checkpoint) {
    Shape asked = Shape.of(original, table);
    if (!original.mode().checkpointed()) {
      return new Shapes(original.output().id(), original.rules(), original.output().destination())
          .holdToFullRead(table.name(), asked);
    }
    Optional.ofNullable(checkpoint.get(Shapes.IN_CHECKPOINT).get(table.name().qualified()))
        .ifPresent(was -> was.require(asked, table.name()));
    // A position shows its masks, its filter and its columns itself.
    return true;
  }

  /**
   * Leaves out the letters of rows that the pipeline reads again, which would then arrive twice.
   */
  private List<DeadLetter> due(Set<String> done, DestinationCheckpoint checkpoint) {
    Epoch next = checkpoint.session.context.currentEpoch();
    String nextTag = DeadLetter.tag(checkpoint.session.destination.key(), next);
    List<String> ahead = new ArrayList<>(checkpoint.get(StateKey.LETTERS_AHEAD));
    Set<String> aborted = new HashSet<>();
    letters.stream().filter(DeadLetter::isAbort).forEach(each -> aborted.add(each.text("epoch")));
    List<DeadLetter> due = new ArrayList<>();
    for (DeadLetter letter : letters) {
      if (letter.isAbort()) {
        attempt.state.warn(
            "Line %s says that a run is not known to have committed, so its letters are left out. If its rows did arrive, remove that line."
                .formatted(letter.line()));
      }
      if (done.contains(letter.text("id")) || aborted.contains(letter.text("epoch"))) {
        continue;
      }
      if (original.mode().checkpointed()
          && (next.number() == 0 || letter.text("epoch").equals(nextTag))) {
        throw Errors.conflict(
                "the pipeline has not committed past the row of line " + letter.line())
            .during("replay")
            .hint("Run it first: it reads that row again.");
      }
      if (ahead.remove(letter.fingerprint())) {
        attempt.state.warn(
            "The letter in line %s is from a commit that failed. It is left out, as the pipeline reads that row again."
                .formatted(letter.line()));
      } else {
        due.add(letter);
      }
    }
    return due;
  }
}
