package dev.outfall.api.source;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.VersionedBytes;
import java.util.List;
import java.util.Optional;

/**
 * A source that can go on from a checkpoint, whose positions only it understands. A position names
 * its source by the source's own identity, never by a host name.
 *
 * <p>An incremental run makes a fresh instance for each poll, and calls {@link #resume} in place of
 * {@code open}. It reads the tables' parts one after another. Each calls {@link RowWriter#advance}
 * where an epoch may end, and after its last row; one with nothing new calls nothing.
 */
public interface ResumableSource extends Source {
  /**
   * Finds the selected tables, whose parts and estimates cover what lies between the checkpoint and
   * this moment. A position that does not fit, as for another cursor or another source, is refused
   * with {@link Resume#misfit}.
   */
  List<SourceTable> resume(SourceContext context, Resume resume);

  /** Says where a position stands, as in "id = 42". It is asked without opening the source. */
  String describe(VersionedBytes position);

  /** Adds a delta to a resource's position, if it has one yet. */
  default VersionedBytes merge(Optional<VersionedBytes> position, VersionedBytes delta) {
    return delta;
  }

  /** Learns that every destination has committed this checkpoint. Any thread may say so. */
  default void acknowledge(Checkpoint safe) {}

  /** Frees what the source holds for this pipeline. It is asked without opening the source. */
  default void reset() {}
}
