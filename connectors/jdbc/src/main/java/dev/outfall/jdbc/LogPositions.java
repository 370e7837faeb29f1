package dev.outfall.jdbc;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import java.nio.ByteBuffer;

/** Tells a position in a log from a cursor's, which a pipeline of the same name may have left. */
public final class LogPositions {
  private static final int MARK = 0x6f6c736e;

  private LogPositions() {}

  public static VersionedBytes write(int version, VersionedBytes.Writer writer) {
    return VersionedBytes.write(
        version,
        out -> {
          out.writeInt(MARK);
          writer.write(out);
        });
  }

  public static <T> T read(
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
  public static void refuse(VersionedBytes stored) {
    if (isPosition(stored)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "the pipeline's checkpoint is of change capture")
          .hint("Pass --read cdc, or choose another --name.");
    }
  }

  private static boolean isPosition(VersionedBytes stored) {
    byte[] bytes = stored.bytes();
    return bytes.length >= 4 && ByteBuffer.wrap(bytes).getInt() == MARK;
  }
}
