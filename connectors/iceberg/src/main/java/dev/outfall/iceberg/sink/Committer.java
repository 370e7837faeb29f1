package dev.outfall.iceberg.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Parallel;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitStore;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.iceberg.catalog.DiskAndS3Storage;
import dev.outfall.iceberg.catalog.IcebergErrors;
import dev.outfall.iceberg.catalog.RenamedTables;
import dev.outfall.iceberg.catalog.TableDraft;
import dev.outfall.iceberg.snapshot.SinkResources;
import dev.outfall.iceberg.snapshot.SnapshotEdit;
import dev.outfall.iceberg.state.CommitMark;
import dev.outfall.iceberg.state.CommitPlan;
import dev.outfall.iceberg.state.CommitStep;
import dev.outfall.iceberg.state.FileClaim;
import dev.outfall.iceberg.state.PipelineState;
import dev.outfall.iceberg.state.StateTable;
import dev.outfall.iceberg.state.WrittenFile;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * The committer's role. It drafts every table's snapshot, which finds what would fail; records the
 * epoch in the state table, which decides it; and publishes the drafts one by one. Each table notes
 * the number of the commit, so whoever finishes a plan after a crash passes over those that have
 * it.
 */
final class Committer implements CommitStore<PipelineState> {
  private final SinkResources resources;
  private final StateTable stateTable;
  private final DiskAndS3Storage storage;
  private final OrphanFileSweeper sweeper;
  private final TableUpkeep upkeep;
  private final String pipeline;
  private final Consumer<String> warnings;
  private final Clock clock;
  private final LongSupplier fence;

  Committer(
      SinkResources resources,
      OrphanFileSweeper sweeper,
      String pipeline,
      Consumer<String> warnings,
      Clock clock,
      LongSupplier fence) {
    this.fence = fence;
    this.clock = clock;
    this.resources = resources;
    this.sweeper = sweeper;
    this.pipeline = pipeline;
    this.warnings = warnings;
    stateTable = resources.stateTable;
    storage = resources.lake.storage;
    upkeep = new TableUpkeep(resources, sweeper);
  }

  /** Finishes what the pipeline's last commit left undone, and returns its state after that. */
  PipelineState settle() {
    PipelineState state = stateTable.state(pipeline);
    for (; state.isPending(); state = stateTable.state(pipeline)) {
      String path = stateTable.staging() + state.plan();
      Optional<CommitPlan> plan = storage.get(path).map(CommitPlan::fromBytes);
      if (plan.isPresent()) {
        finish(state, plan.get(), Map.of());
      } else if (stateTable.state(pipeline).plan().equals(state.plan())) {
        throw new OutfallException(
                ErrorCode.INTEGRITY, "the plan of an unfinished commit, " + path + ", is missing")
            .hint("Restore it from a backup, or start afresh with outfall reset --all.");
      }
    }
    return state;
  }

  /** Refuses a table that lacks what the pipeline's checkpoint counts, even if no row comes. */
  void refuseRollback(TableDraft draft) {
    stateTable.markOf(pipeline).refuseRollback(draft, stateTable.state(pipeline));
  }

  @Override
  public PipelineState takeFence(String name) {
    return stateTable.update(pipeline, PipelineState::fenced);
  }

  @Override
  public PipelineState read(Epoch epoch) {
    return IcebergErrors.get(this::settle);
  }

  @Override
  public BooleanSupplier stage(PipelineState seen, Commit commit, Optional<Progress> progress) {
    List<CommitStep> steps =
        commit.prepared().stream().flatMap(bytes -> CommitStep.fromBytes(bytes).stream()).toList();
    Map<TableIdentifier, SnapshotEdit> edits = new LinkedHashMap<>();

    try {
      CommitPlan plan =
          draft(commit.epoch(), steps, seen, fence.getAsLong(), clock.instant(), edits);
      rivalsRows(plan, seen)
          .ifPresent(
              refusal -> {
                throw refusal;
              });
      String name = plan.steps().isEmpty() ? "" : CommitPlan.PREFIX + resources.newName();
      if (!name.isEmpty()) {
        storage.putIfAbsent(stateTable.staging() + name, plan.toBytes());
      }
      return () -> IcebergErrors.get(() -> record(commit, plan, name, edits));
    } catch (RuntimeException e) {
      tidy(() -> edits.values().forEach(SnapshotEdit::discard));
      throw IcebergErrors.explain(e);
    }
  }

  /** A read finishes the last plan, and what it could not finish may be this very epoch. */
  @Override
  public boolean isRefusal(Step step, OutfallException error, Commit commit) {
    return step == Step.STAGE;
  }

  /** Runs what a commit does not depend on. */
  void tidy(Runnable work) {
    try {
      work.run();
    } catch (RuntimeException e) {
      warnings.accept(
          "Some unused files could not be removed, as " + IcebergErrors.explain(e).reason() + ".");
    }
  }

  private CommitPlan draft(
      Epoch epoch,
      List<CommitStep> steps,
      PipelineState before,
      long fence,
      Instant now,
      Map<TableIdentifier, SnapshotEdit> edits) {
    Parallel.forEach(pathsOf(steps), storage::require);
    List<CommitStep> needed = new ArrayList<>();
    CommitPlan.byTable(steps)
        .forEach(
            (table, own) -> {
              try {
                SnapshotEdit edit = StepApplier.begin(resources, own);
                edits.put(table, edit);
                if (fence > 0) {
                  stateTable.markOf(pipeline).refuseRollback(edit.draft, before);
                }
                onlyIfEmpty(own, before, epoch)
                    .ifPresent(policy -> policy.checkExistingRows(edit::countRows));
                StepApplier.apply(edit, own, epoch, now);
                if (edit.draft.isChanged()
                    || own.stream().anyMatch(step -> step.marker().isPresent())) {
                  needed.addAll(own);
                }
              } catch (RuntimeException e) {
                throw IcebergErrors.explain(e).about(own.get(0).request().resource().name());
              }
            });
    return new CommitPlan(
        epoch,
        fence,
        now,
        edits.values().stream()
            .filter(edit -> !edit.draft.isNew)
            .map(edit -> edit.draft.id)
            .toList(),
        needed);
  }

  /** Returns false if the epoch is to be drafted again, or not at all. */
  private boolean record(
      Commit commit, CommitPlan plan, String name, Map<TableIdentifier, SnapshotEdit> edits) {
    PipelineState state =
        stateTable.update(
            pipeline,
            old ->
                isFenced(old, plan.fence())
                        || old.includes(commit)
                        || old.isPending()
                        || rivalsRows(plan, old).isPresent()
                    ? old
                    : old.after(commit, name, plan.time()));
    if (!state.plan().equals(name) || !state.includes(commit) || isFenced(state, plan.fence())) {
      drop(name, edits);
      return false;
    }
    List<SnapshotEdit> published = name.isEmpty() ? List.of() : finish(state, plan, edits);
    published.stream()
        .filter(edit -> resources.settings.keepsUp(TableUpkeep.isOwn(edit.draft)))
        .forEach(this::keepUp);
    return true;
  }

  /** Removes a plan that the state table will never name. */
  private void drop(String name, Map<TableIdentifier, SnapshotEdit> edits) {
    tidy(
        () -> {
          edits.values().forEach(SnapshotEdit::discard);
          sweeper.clear(List.of(), name.isEmpty() ? List.of() : List.of(name));
        });
  }

  /**
   * Returns the refusal of a table that had to be empty and no longer is. It comes between the
   * state table's read and its swap. A rival that was decided before is either still pending or in
   * the table, so they are asked in this order; a later one makes the swap fail.
   */
  private Optional<OutfallException> rivalsRows(CommitPlan plan, PipelineState before) {
    Map<TableIdentifier, List<CommitStep>> tables = CommitPlan.byTable(plan.steps());
    tables.values().removeIf(own -> onlyIfEmpty(own, before, plan.epoch()).isEmpty());
    List<CommitStep> candidates =
        tables.isEmpty() ? List.of() : stateTable.pendingSteps(stateTable.states());
    for (List<CommitStep> own : tables.values()) {
      long rows = rowsIn(own.get(0).table(), candidates);
      try {
        onlyIfEmpty(own, before, plan.epoch()).orElseThrow().checkExistingRows(() -> rows);
      } catch (OutfallException e) {
        return Optional.of(e.about(own.get(0).request().resource().name()));
      }
    }
    return Optional.empty();
  }

  private long rowsIn(TableIdentifier table, List<CommitStep> pending) {
    long coming =
        pending.stream()
            .filter(step -> step.table().equals(table))
            .flatMap(step -> step.files().stream())
            .mapToLong(WrittenFile::rows)
            .sum();
    return coming > 0
        ? coming
        : resources
            .lake
            .draft(table)
            .map(now -> new SnapshotEdit(resources, now, List.of()).countRows())
            .orElse(0L);
  }

  /** Returns the policy that refuses a table with rows, which holds for a first commit alone. */
  private static Optional<WritePolicy> onlyIfEmpty(
      List<CommitStep> steps, PipelineState before, Epoch epoch) {
    return steps.stream()
        .map(step -> step.request().policy())
        .filter(policy -> policy.onlyIfEmpty() && !before.continues(epoch))
        .findFirst();
  }

  /**
   * Carries out a recorded plan, with any drafts that are ready, and returns those that it
   * published.
   */
  private List<SnapshotEdit> finish(
      PipelineState state, CommitPlan plan, Map<TableIdentifier, SnapshotEdit> ready) {
    Map<TableIdentifier, List<CommitStep>> tables = CommitPlan.byTable(plan.steps());
    Map<TableIdentifier, SnapshotEdit> done = new LinkedHashMap<>();
    List<FileClaim> doubtful = new ArrayList<>();
    try {
      tables.forEach(
          (table, steps) ->
              publish(state, plan, steps, ready.get(table), doubtful)
                  .ifPresent(edit -> done.put(table, edit)));
    } catch (RuntimeException e) {
      // Another process may have finished it, and removed its files.
      if (stateTable.state(pipeline).plan().equals(state.plan())) {
        throw e;
      }
    }
    stateTable.update(pipeline, old -> old.without(state.plan()));
    tidy(
        () -> {
          storage.delete(stateTable.staging() + state.plan());
          tables.forEach(
              (table, steps) -> {
                List<String> markers =
                    steps.stream().flatMap(step -> step.marker().stream()).distinct().toList();
                SnapshotEdit edit = done.get(table);
                if (edit == null) {
                  markers.forEach(
                      marker -> FileClaim.read(storage, marker).ifPresent(doubtful::add));
                } else {
                  edit.tidy(pathsOf(steps));
                  markers.forEach(storage::delete);
                }
              });
          sweeper.clear(doubtful);
        });
    return List.copyOf(done.values());
  }

  /**
   * Returns nothing where the table has the commit from elsewhere, needs none, or has been dropped.
   */
  private Optional<SnapshotEdit> publish(
      PipelineState state,
      CommitPlan plan,
      List<CommitStep> steps,
      @Nullable SnapshotEdit ready,
      List<FileClaim> doubtful) {
    CommitMark mark = stateTable.markOf(pipeline);
    SnapshotEdit lost = null;
    for (int attempt = 0; attempt < TableDraft.ATTEMPTS; attempt++) {
      boolean isReady = attempt == 0 && ready != null;
      SnapshotEdit edit = isReady ? requireNonNull(ready) : StepApplier.begin(resources, steps);
      TableDraft draft = edit.draft;
      if (mark.isIn(draft.current(), state)
          || (!isReady && hasLeft(draft, steps.get(0), state, plan))) {
        Stream.ofNullable(lost).forEach(earlier -> doubtful.addAll(earlier.claims()));
        return Optional.empty();
      }
      Stream.ofNullable(lost).forEach(SnapshotEdit::discard);
      if (!isReady) {
        if (plan.fence() > 0) {
          mark.refuseRollback(draft, state);
        }
        StepApplier.apply(edit, steps, plan.epoch(), plan.time());
      }
      if (!draft.isChanged()) {
        return Optional.empty();
      }
      mark.set(draft, state, plan.fence(), steps.get(0).request().resource().name());
      if (draft.isNew) {
        TableUpkeep.markAsOwn(draft);
      }
      if (draft.publish()) {
        return Optional.of(edit);
      }
      lost = edit;
    }
    throw IcebergErrors.contended(steps.get(0).table().toString());
  }

  /**
   * Whether the table that a commit was for has left its name, and needs nothing more: it has the
   * commit, or has been dropped.
   */
  private boolean hasLeft(TableDraft named, CommitStep step, PipelineState state, CommitPlan plan) {
    RenamedTables former = new RenamedTables(resources.lake);
    Instant decided = storage.require(stateTable.staging() + state.plan()).modified();
    CommitMark mark = stateTable.markOf(pipeline);
    Optional<TableMetadata> now = Optional.of(named.current()).filter(unused -> !named.isNew);
    if (Stream.of(named.metadataFolder(), step.layout().location() + "/metadata/")
        .distinct()
        .flatMap(folder -> former.versionsIn(folder, now, decided).stream())
        .anyMatch(version -> mark.isIn(version, state))) {
      return true;
    } else if (!named.isNew || !plan.existing().contains(named.id)) {
      return false;
    }
    // The checkpoint counts these rows, so a table that came back without them would have a gap.
    List<TableDraft> renamed =
        plan.fence() > 0 ? former.tablesAt(step.layout().location()) : List.of();
    if (!renamed.isEmpty()
        && renamed.stream().noneMatch(table -> mark.isIn(table.current(), state))) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              named.id
                  + " was renamed to "
                  + renamed.get(0).id
                  + " before it got the last commit's rows")
          .hint("Rename it back, or start afresh with outfall reset --all.");
    }
    return true;
  }

  private void keepUp(SnapshotEdit edit) {
    try {
      upkeep.after(edit);
    } catch (RuntimeException e) {
      warnings.accept(
          "The upkeep of "
              + edit.draft.id
              + " is put off, as "
              + IcebergErrors.explain(e).reason()
              + ".");
    }
  }

  private static List<String> pathsOf(List<CommitStep> steps) {
    return steps.stream().flatMap(step -> step.files().stream()).map(WrittenFile::path).toList();
  }

  private static boolean isFenced(PipelineState state, long fence) {
    return fence > 0 && state.fence() != fence;
  }
}
