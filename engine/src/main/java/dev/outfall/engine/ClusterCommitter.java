package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;

/** The one committer of a {@link ClusterSink}. One thread uses it. */
public final class ClusterCommitter implements AutoCloseable {
  private final BufferAllocator allocator = Outlet.allocator(null);
  private final SinkCommitter rows;
  private final Optional<SinkCommitter> letters;

  /** What one writer prepared in the destination, and in that of the dead letters. */
  record Parts(Optional<VersionedBytes> rows, Optional<VersionedBytes> letters) {
    private static final int VERSION = 1;

    Optional<VersionedBytes> toBytes() {
      return rows.isEmpty() && letters.isEmpty()
          ? Optional.empty()
          : Optional.of(
              VersionedBytes.write(
                  VERSION,
                  out -> {
                    for (Optional<VersionedBytes> part : List.of(rows, letters)) {
                      out.writeBoolean(part.isPresent());
                      if (part.isPresent()) {
                        part.get().writeTo(out);
                      }
                    }
                  }));
    }

    static Parts of(VersionedBytes stored) {
      return stored.read(VERSION, in -> new Parts(readPart(in), readPart(in)));
    }

    private static Optional<VersionedBytes> readPart(DataInputStream in) throws IOException {
      return in.readBoolean() ? Optional.of(VersionedBytes.readFrom(in)) : Optional.empty();
    }
  }

  ClusterCommitter(Job job, Consumer<String> warnings) {
    rows = new SinkCommitter(job, allocator, warnings);
    letters =
        job.badRows()
            .deadLetter()
            .map(address -> new SinkCommitter(job.ofLetters(address), allocator, warnings));
  }

  /**
   * Takes the fence for a streaming job whose state reaches to this epoch. It refuses a destination
   * that holds a later one, since the job would write those rows again.
   */
  public void resume(Epoch last) {
    rows.resume(last);
  }

  /**
   * Shows what the writers prepared, the dead letters first. Passing faults are tried again.
   *
   * @return false if an earlier call had done so
   */
  public boolean commit(Epoch epoch, List<VersionedBytes> prepared) {
    List<Parts> parts = prepared.stream().map(Parts::of).toList();
    List<VersionedBytes> rejected =
        parts.stream().flatMap(part -> part.letters().stream()).toList();
    if (!rejected.isEmpty()) {
      letters
          .orElseThrow(
              () ->
                  new OutfallException(
                          ErrorCode.CONFLICT,
                          "the job's state holds dead letters, and the option dead-letter is gone")
                      .hint("Set it as it was."))
          .commit(epoch, rejected);
    }
    return rows.commit(epoch, parts.stream().flatMap(part -> part.rows().stream()).toList());
  }

  /** Drops what the writers of a batch job staged, which has failed before its commit. */
  public void abort(Epoch epoch) {
    rows.abort(epoch);
    letters.ifPresent(box -> box.abort(epoch));
  }

  @Override
  public void close() {
    rows.close();
    letters.ifPresent(SinkCommitter::close);
    allocator.close();
  }
}
