package dev.outfall.api.sink;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.internal.Sealed;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** An epoch that was committed, and the checkpoint that was committed with it. */
public record Progress(Epoch epoch, Checkpoint checkpoint, Instant committedAt)
    implements Serializable {

  private static final int FORMAT = 1;

  /** Whether this is the given epoch or a later one of its lineage. */
  public boolean includes(Epoch other) {
    return epoch.sharesLineage(other) && epoch.number() >= other.number();
  }

  /** Picks every table. Only with this does {@link #without} take bytes that are damaged. */
  public static final Predicate<TableName> ALL_TABLES = table -> true;

  /** Returns stored progress without the positions of some tables: nothing, once all are gone. */
  public static Optional<Progress> without(byte[] stored, Predicate<TableName> tables) {
    if (tables.equals(ALL_TABLES)) {
      return Optional.empty();
    }
    Progress old = fromBytes(stored);
    Map<TableName, VersionedBytes> kept = new HashMap<>(old.checkpoint.positions());
    kept.keySet().removeIf(tables);
    return kept.isEmpty()
        ? Optional.empty()
        : Optional.of(new Progress(old.epoch, new Checkpoint(kept), old.committedAt));
  }

  /** Returns the form in which to store it, which carries a version and a checksum. */
  public byte[] toBytes() {
    return Sealed.of(
        VersionedBytes.write(
            FORMAT,
            out -> {
              out.writeUTF(epoch.pipeline());
              out.writeUTF(epoch.lineage());
              out.writeLong(epoch.number());
              out.writeLong(committedAt.toEpochMilli());
              writePositions(out);
            }));
  }

  public static Progress fromBytes(byte[] stored) {
    return Sealed.open(stored)
        .orElseThrow(() -> VersionedBytes.damaged(null))
        .read(
            FORMAT,
            in -> {
              Epoch epoch = new Epoch(in.readUTF(), in.readUTF(), in.readLong());
              Instant committedAt = Instant.ofEpochMilli(in.readLong());
              return new Progress(epoch, readPositions(in), committedAt);
            });
  }

  private void writePositions(DataOutputStream out) throws IOException {
    out.writeInt(checkpoint.positions().size());
    for (Map.Entry<TableName, VersionedBytes> position : checkpoint.positions().entrySet()) {
      position.getKey().writeTo(out);
      position.getValue().writeTo(out);
    }
  }

  private static Checkpoint readPositions(DataInputStream in) throws IOException {
    Map<TableName, VersionedBytes> positions = new HashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      positions.put(TableName.readFrom(in), VersionedBytes.readFrom(in));
    }
    return new Checkpoint(positions);
  }
}
