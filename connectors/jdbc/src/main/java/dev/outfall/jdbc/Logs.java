package dev.outfall.jdbc;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import java.nio.ByteBuffer;

/** What the readers of all databases' logs have in common. */
public final class Logs {
  // Tells a position in a log from a cursor's, which a pipeline of the same name may have left.
  private static final int MARK = 0x6f6c736e;

  private Logs() {}

  public static VersionedBytes writePosition(int version, VersionedBytes.Writer writer) {
    return VersionedBytes.write(
        version,
        out -> {
          out.writeInt(MARK);
          writer.write(out);
        });
  }

  public static <T> T readPosition(
      TableName table, VersionedBytes stored, int newestKnown, VersionedBytes.Reader<T> reader) {
    if (!isPosition(stored)) {
      throw Resume.misfit(table, "its checkpoint is of an incremental read");
    }
    return stored.read(
        newestKnown,
        in -> {
          in.readInt();
          return reader.read(in);
        });
  }

  /** Refuses a position in a log, where a cursor's is wanted. */
  public static void refusePosition(VersionedBytes stored) {
    if (isPosition(stored)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "the pipeline's checkpoint is of change capture")
          .hint("Pass --read cdc, or choose another --name.");
    }
  }

  /** Makes the refusal to go on when changes may be missing. */
  public static OutfallException broken(String reason) {
    return new OutfallException(ErrorCode.CONFLICT, reason)
        .hint(
            "Going on would lose changes. To resync, run outfall reset with the same arguments and"
                + " --all, and then run again.");
  }

  public static OutfallException noTables() {
    return new OutfallException(ErrorCode.NOT_FOUND, "it has no tables")
        .hint("Create one, and run again.");
  }

  private static boolean isPosition(VersionedBytes stored) {
    byte[] bytes = stored.bytes();
    return bytes.length >= 4 && ByteBuffer.wrap(bytes).getInt() == MARK;
  }
}
