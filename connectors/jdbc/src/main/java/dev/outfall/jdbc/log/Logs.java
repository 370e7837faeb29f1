package dev.outfall.jdbc.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import java.nio.ByteBuffer;
import java.util.List;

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

  /** Changes come row by row, so two rows that share a key even for a moment would become one. */
  public static OutfallException keyNotUnique(TableName table, List<String> key) {
    String columns = String.join(", ", key);
    return new OutfallException(
            ErrorCode.CONFLICT,
            "no unique index holds the key " + columns + ", so rows that share it would be lost")
        .about(table)
        .hint("Create a unique index on (" + columns + ") at the source, or leave out --key.");
  }

  /** Copies a row's values before an update, which may be the one that mends a bad value. */
  public static void ifReadable(Runnable copy) {
    try {
      copy.run();
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
    }
  }
}
