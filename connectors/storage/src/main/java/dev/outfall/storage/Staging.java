package dev.outfall.storage;

import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.api.sink.SinkContext;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A folder of staged work, whose names tell what no commit will come for. */
public final class Staging {
  private final Storage storage;
  private final String folder;
  private Set<String> beforeFence = Set.of();

  public Staging(Storage storage, String folder) {
    this.storage = storage;
    this.folder = folder;
  }

  /** Returns fresh names for what an instance stages in its present epoch. */
  public static Supplier<String> names(SinkContext context, long fence) {
    if (context.role() != SinkContext.Role.WRITER) {
      return Owner.of(context, fence)::newName;
    }
    Epoch epoch =
        context
            .epoch()
            .orElseThrow(() -> new IllegalStateException("A writer's context must give its epoch"));
    return () -> ClusterFile.newName(epoch, context.checkpointed());
  }

  /** Comes just before a cluster's committer takes its fence. */
  public void noteWhatIsStaged() {
    beforeFence = staged().map(Entry::path).collect(Collectors.toSet());
  }

  /** Returns what runs in one process have left. */
  public List<Entry> leftByRuns(Owner owner, Instant now) {
    return staged().filter(file -> owner.outlives(file, now)).toList();
  }

  /** Returns what many writers have left. */
  public List<Entry> leftByWriters(Epoch committed, boolean checkpointed, Instant now) {
    Leftovers leftovers = new Leftovers(ClusterFile.hashed(committed), checkpointed, now);
    return ofClusters(
        file ->
            leftovers.include(
                file.epoch(),
                file.checkpointed(),
                file.entry().modified(),
                beforeFence.contains(file.entry().path())));
  }

  /** Returns what the writers of one job staged. */
  public List<Entry> ofLineage(Epoch epoch) {
    return ofClusters(file -> file.epoch().sharesLineage(ClusterFile.hashed(epoch)));
  }

  /** Returns what the writers of all of a pipeline's jobs staged. */
  public List<Entry> ofPipeline(String pipeline) {
    return ofClusters(file -> file.epoch().pipeline().equals(Owner.hash(pipeline)));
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
    return storage.list(folder);
  }
}
