package dev.outfall.file.folder;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Parallel;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitStore;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.storage.Staged;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * The commit log as a store of fences and progress. It turns what writers prepared into records.
 */
final class FolderCommitter implements CommitStore<FolderCommitter.Seen> {
  private final Folder folder;
  private final CommitLog log;
  private final BooleanSupplier ofCluster;

  /** The folder as of its last record, for one pipeline. */
  record Seen(FolderState state, CommitRecord.Pipeline pipeline) implements State {
    @Override
    public long fence() {
      return pipeline.fence();
    }

    @Override
    public Optional<Progress> progress() {
      return pipeline.progress();
    }

    @Override
    public boolean includes(Commit commit) {
      return state.includes(commit.epoch());
    }
  }

  FolderCommitter(Folder folder, CommitLog log, BooleanSupplier ofCluster) {
    this.ofCluster = ofCluster;
    this.folder = folder;
    this.log = log;
  }

  /** Refuses to add to rows unasked. */
  static OutfallException holdsRows(long rows) {
    return new OutfallException(
            ErrorCode.CONFLICT,
            String.format(
                Locale.ROOT, "the table already holds %,d row%s", rows, rows == 1 ? "" : "s"))
        .hint("Say what should happen to them: --write append or --write replace.");
  }

  @Override
  public Seen takeFence(String pipeline) {
    return raiseFence(pipeline, progress -> progress);
  }

  void forget(String pipeline, Predicate<TableName> tables) {
    if (log.read().pipeline(pipeline).fence() > 0) {
      raiseFence(
          pipeline, stored -> stored.flatMap(old -> Progress.without(old.toBytes(), tables)));
    }
  }

  @Override
  public Seen read(Epoch epoch) {
    FolderState state = log.settled();
    return new Seen(state, state.pipeline(epoch.pipeline()));
  }

  @Override
  public BooleanSupplier stage(Seen seen, Commit commit, Optional<Progress> progress) {
    StagedWrites prepared = StagedWrites.of(commit.prepared());
    Parallel.forEach(prepared.staged(), this::requireStaged);
    // Under a cluster, a job may find rows of its own from the second commit on.
    boolean ownRows = ofCluster.getAsBoolean() && seen.state.continues(commit.epoch());
    CommitRecord record =
        record(
            seen.state,
            commit.epoch(),
            ownRows ? prepared.withoutOnlyIfEmpty() : prepared,
            progress);
    return () -> {
      boolean stored = log.append(record);
      if (stored) {
        log.finish();
      }
      return stored;
    };
  }

  /** A request that got no answer may yet arrive. Any other failure is over, and the log tells. */
  @Override
  public boolean isRefusal(Step step, OutfallException error, Commit commit) {
    try {
      return step != Step.SWAP || (!error.retryable() && !log.read().includes(commit.epoch()));
    } catch (OutfallException e) {
      return false;
    }
  }

  private void requireStaged(Staged file) {
    if (!folder.storage().isStaged(folder.resolve(file))) {
      throw new OutfallException(
              ErrorCode.INTEGRITY,
              "the staged rows for " + folder.path(file.target()) + " are gone")
          .hint("Run again, and leave the folder's _outfall and its open uploads alone.");
    }
  }

  private CommitRecord record(
      FolderState state, Epoch epoch, StagedWrites prepared, Optional<Progress> progress) {
    List<CommitRecord.Change> changes = new ArrayList<>();
    List<String> remove = new ArrayList<>();
    for (StagedWrites.Write write : prepared.writes()) {
      FolderTable table = write.table();
      Optional<FolderTable> stored = state.table(table.name());
      Optional<FolderTable> held = stored.filter(folder::holdsRows);
      List<CommittedFile> filled = table.files().stream().filter(file -> file.rows() > 0).toList();
      try {
        if (held.isPresent() && write.onlyIfEmpty()) {
          throw holdsRows(held.get().rows());
        } else if (held.isPresent() && !write.replace()) {
          changes.add(
              new CommitRecord.Change(held.get().widenedFor(table).withFiles(filled), false));
        } else {
          // A file without rows is there only to show the columns, and one is enough.
          changes.add(
              new CommitRecord.Change(
                  table.withFiles(
                      filled.isEmpty() ? table.files().stream().limit(1).toList() : filled),
                  true));
          stored.ifPresent(old -> remove.addAll(old.paths()));
        }
      } catch (OutfallException e) {
        throw e.about(TableName.of(table.name()));
      }
    }
    Set<String> kept = new HashSet<>();
    changes.forEach(change -> kept.addAll(change.table().paths()));
    long fence = state.pipeline(epoch.pipeline()).fence();
    return new CommitRecord(
        progress.isEmpty()
            ? List.of()
            : List.of(new CommitRecord.Pipeline(epoch.pipeline(), fence, progress)),
        progress.isEmpty() ? List.of(epoch) : List.of(),
        changes,
        prepared.staged().stream().filter(file -> kept.contains(file.target())).toList(),
        remove);
  }

  private Seen raiseFence(String pipeline, UnaryOperator<Optional<Progress>> change) {
    while (true) {
      FolderState state = log.settled();
      CommitRecord.Pipeline old = state.pipeline(pipeline);
      CommitRecord.Pipeline raised =
          new CommitRecord.Pipeline(pipeline, old.fence() + 1, change.apply(old.progress()));
      if (log.append(CommitRecord.of(raised))) {
        return new Seen(state, raised);
      }
    }
  }
}
