package dev.outfall.engine.cluster;

import dev.outfall.api.Stored;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import dev.outfall.engine.batch.DeletedVersions;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.write.EmptyReplaceCheck;
import dev.outfall.engine.write.EmptyReplaceCheck.Total;
import dev.outfall.engine.write.SinkSession;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;

/** The one committer of a {@link ClusterSink}. One thread uses it. */
public final class ClusterCommitter implements AutoCloseable {
  private final BufferAllocator allocator = SinkSession.allocator(null);
  // In the order in which they commit.
  private final List<SinkCommitter> rows;
  private final Optional<SinkCommitter> letters;

  /**
   * What one writer prepared in each destination, and in that of the dead letters.
   *
   * @param replaced by destination; empty unless a replace may have rejected rows
   * @param deleted the versions of the epoch's deletes, as words of {@link DeletedVersions}
   */
  public record Parts(
      List<Optional<VersionedBytes>> rows,
      Optional<VersionedBytes> letters,
      List<List<Total>> replaced,
      List<String> deleted) {
    private static final int VERSION = 3;

    Optional<VersionedBytes> toBytes() {
      return rows.stream().allMatch(Optional::isEmpty) && letters.isEmpty() && version() == 1
          ? Optional.empty()
          : Optional.of(VersionedBytes.write(version(), this::writeTo));
    }

    /** The first that can hold all this. */
    private int version() {
      return !deleted.isEmpty() ? VERSION : !replaced.isEmpty() ? 2 : 1;
    }

    private void writeTo(DataOutputStream out) throws IOException {
      Stored.writeList(out, rows, Parts::writePart);
      writePart(out, letters);
      if (version() >= 2) {
        Stored.writeList(
            out, replaced, (to, totals) -> Stored.writeList(to, totals, (o, t) -> t.writeTo(o)));
      }
      if (version() >= 3) {
        Stored.writeList(out, deleted, DataOutputStream::writeUTF);
      }
    }

    public static Parts of(VersionedBytes stored) {
      return stored.read(
          VERSION,
          in ->
              new Parts(
                  Stored.readList(in, Parts::readPart),
                  readPart(in),
                  stored.version() == 1
                      ? List.of()
                      : Stored.readList(in, from -> Stored.readList(from, Total::readFrom)),
                  stored.version() < 3 ? List.of() : Stored.readList(in, from -> from.readUTF())));
    }

    private static void writePart(DataOutputStream out, Optional<VersionedBytes> part)
        throws IOException {
      Stored.writeList(out, part.stream().toList(), (to, bytes) -> bytes.writeTo(to));
    }

    private static Optional<VersionedBytes> readPart(DataInputStream in) throws IOException {
      return Stored.readList(in, VersionedBytes::readFrom).stream().findFirst();
    }
  }

  ClusterCommitter(WriteSpec output, ColumnMasks masks, Consumer<String> warnings) {
    rows =
        output.inCommitOrder().stream()
            .map(
                destination ->
                    new SinkCommitter(output.only(destination), masks, allocator, warnings))
            .toList();
    letters =
        output
            .ofDeadLetters()
            .map(spec -> new SinkCommitter(spec, ColumnMasks.NONE, allocator, warnings));
  }

  /**
   * Takes the fence for a streaming job whose state reaches to this epoch. It refuses a destination
   * that holds a later one, since the job would write those rows again, or rows that it masked in
   * another way.
   */
  public void resume(Epoch last) {
    rows.forEach(destination -> destination.resume(last));
  }

  /**
   * Shows what the writers prepared, the dead letters first. Passing faults are tried again.
   *
   * @return false if an earlier call had done so
   */
  public boolean commit(Epoch epoch, List<VersionedBytes> prepared) {
    List<Parts> parts = prepared.stream().map(Parts::of).toList();
    if (parts.stream().anyMatch(part -> part.rows().size() != rows.size())) {
      throw Errors.conflict("the job's state holds rows for other destinations")
          .hint("Restore it with those, and stop it with --drain.");
    }
    List<List<List<Total>>> totals =
        parts.stream().map(Parts::replaced).filter(own -> !own.isEmpty()).toList();
    for (int i = 0; i < rows.size(); i++) {
      int place = i;
      EmptyReplaceCheck.check(totals.stream().flatMap(own -> own.get(place).stream()).toList());
    }
    List<VersionedBytes> rejected =
        parts.stream().flatMap(part -> part.letters().stream()).toList();
    if (!rejected.isEmpty()) {
      if (letters.isEmpty()) {
        throw Errors.conflict(
                "the job's state holds dead letters, and the option dead-letter is gone")
            .hint("Set it as it was.");
      }
      letters.get().commit(epoch, rejected, List.of());
    }
    List<String> deleted = parts.stream().flatMap(part -> part.deleted().stream()).toList();
    boolean first = false;
    for (int i = 0; i < rows.size(); i++) {
      int place = i;
      Stream<VersionedBytes> own = parts.stream().flatMap(part -> part.rows().get(place).stream());
      first |= rows.get(i).commit(epoch, own.toList(), deleted);
    }
    return first;
  }

  /** Drops what the writers of a batch job staged, which has failed before its commit. */
  public void abort(Epoch epoch) {
    rows.forEach(destination -> destination.abort(epoch));
    letters.ifPresent(store -> store.abort(epoch));
  }

  @Override
  public void close() {
    rows.forEach(SinkCommitter::close);
    letters.ifPresent(SinkCommitter::close);
    allocator.close();
  }
}
