package dev.outfall.file.sink;

import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.storage.Entry;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Drops the staged files that no commit will come for. */
final class Sweeper {
  private final Folder folder;
  private final CommitLog log;
  private Set<String> beforeFence = Set.of();

  Sweeper(Folder folder, CommitLog log) {
    this.folder = folder;
    this.log = log;
  }

  /** Comes just before a cluster's committer takes its fence. */
  void noteWhatIsStaged() {
    beforeFence = staged().map(Entry::path).collect(Collectors.toSet());
  }

  /** Drops what runs in one process have left. */
  void afterRuns(Owner owner, Instant now) {
    discard(staged().filter(file -> owner.outlives(file, now)).toList());
  }

  /** Drops what many writers have left. */
  void afterCommit(Epoch committed, boolean checkpointed, Instant now) {
    Leftovers leftovers = new Leftovers(ClusterFile.hashed(committed), checkpointed, now);
    discard(
        ofClusters(
            file ->
                leftovers.include(
                    file.epoch(),
                    file.checkpointed(),
                    file.entry().modified(),
                    beforeFence.contains(file.entry().path()))));
  }

  /** Drops what a batch job staged, unless it committed. */
  void afterFailure(Epoch epoch) {
    List<Entry> files = ofClusters(file -> file.epoch().sharesLineage(ClusterFile.hashed(epoch)));
    // A record whose request is still on its way must find its number taken.
    boolean ordered = files.isEmpty();
    while (!ordered) {
      ordered = log.settled().number() < 0 || log.append(CommitRecord.NOTHING);
    }
    discard(files);
  }

  void afterReset(String pipeline) {
    discard(ofClusters(file -> file.epoch().pipeline().equals(Owner.hash(pipeline))));
  }

  private List<Entry> ofClusters(Predicate<ClusterFile> which) {
    return staged()
        .map(ClusterFile::of)
        .flatMap(Optional::stream)
        .filter(which)
        .map(ClusterFile::entry)
        .toList();
  }

  private Stream<Entry> staged() {
    return folder.storage().list(folder.path(Folder.STAGING));
  }

  private void discard(List<Entry> dead) {
    if (!dead.isEmpty()) {
      // Their runs may have stored a record before they ended.
      log.settled();
      Parallel.forEach(dead, file -> folder.storage().discard(file.path()));
    }
  }
}
