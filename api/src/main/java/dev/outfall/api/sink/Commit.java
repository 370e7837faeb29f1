package dev.outfall.api.sink;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.VersionedBytes;
import java.util.List;
import java.util.Optional;

/**
 * What is to become visible at once.
 *
 * @param prepared what {@link Sink#prepare} returned, from one writer or many
 * @param checkpoint absent for a full read, which keeps no position
 */
public record Commit(Epoch epoch, List<VersionedBytes> prepared, Optional<Checkpoint> checkpoint) {
  public Commit {
    prepared = List.copyOf(prepared);
  }
}
