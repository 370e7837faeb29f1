package dev.outfall.file.poll;

import dev.outfall.file.io.FileStamp;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.Instant;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * How far one file has been read.
 *
 * @param hash of its bytes, or of an object's tag
 * @param rows how many of its rows were delivered
 * @param whole whether those are all that it had
 * @param content the checksum of an object, whose hash is only of its tag
 * @param lines present for text, which may grow
 * @param countsEmptyRows whether rows without any value are among those rows, whatever the options
 */
public record FileProgress(
    FileStamp stamp,
    long hash,
    long rows,
    boolean whole,
    OptionalLong content,
    Optional<Lines> lines,
    boolean countsEmptyRows) {

  /** What is known of a file's writer, which tells what a last line without a line break means. */
  public enum Writer {
    /** The file came whole, so that line is a row. */
    DONE,
    /** It was first read while it was being written, as an upload or as a log. */
    BUSY,
    /** It is a log, so that line is not yet whole. */
    LOGGING,
    /** It was a log, and another file has taken its place. */
    ROTATED
  }

  /**
   * The start of a file's text, as UTF-8 and unpacked, by which it is known under any name.
   *
   * @param start where the rows of the last poll began
   * @param rowsBefore how many rows lie before that
   * @param held whether an unfinished line follows
   */
  public record Lines(
      long length,
      long checksum,
      long start,
      long rowsBefore,
      Writer writer,
      boolean held,
      int inode) {
    Lines by(Writer other) {
      return new Lines(length, checksum, start, rowsBefore, other, held, inode);
    }
  }

  /** Returns a name for it that no file has, once another file has taken its own. */
  String retiredName(String name) {
    return name + "#" + HexFormat.of().toHexDigits(text().checksum);
  }

  static boolean isRetired(String name) {
    return name.matches("(?s).*#\\p{XDigit}{16}");
  }

  /** Without lines of its own, a file of plain UTF-8 is still known by its size and hash. */
  Lines text() {
    return lines.orElseGet(() -> new Lines(stamp.size(), hash, 0, 0, Writer.DONE, false, 0));
  }

  FileProgress by(Writer writer) {
    return new FileProgress(
        stamp, hash, rows, whole, content, lines.map(own -> own.by(writer)), countsEmptyRows);
  }

  /** Returns the progress after some rows of the poll that this plans. */
  FileProgress after(long delivered, boolean all, OptionalLong checksum) {
    return new FileProgress(
        stamp, hash, text().rowsBefore + delivered, all, checksum, lines, countsEmptyRows && !all);
  }

  /** Whether both have delivered the same rows of the same content. */
  boolean isLevelWith(FileProgress other) {
    return rows == other.rows && text().checksum == other.text().checksum;
  }

  static FileProgress read(DataInput in, int version) throws IOException {
    FileStamp stamp =
        new FileStamp(
            in.readLong(),
            Instant.ofEpochSecond(in.readLong(), in.readInt()),
            version < 4 ? 0 : in.readInt());
    long hash = in.readLong();
    long rows = in.readLong();
    if (version < 3) {
      boolean whole = in.readBoolean();
      OptionalLong content =
          version == 2 && in.readBoolean() ? OptionalLong.of(in.readLong()) : OptionalLong.empty();
      return new FileProgress(stamp, hash, rows, whole, content, Optional.empty(), !whole);
    }
    BitSet flags = BitSet.valueOf(new byte[] {in.readByte()});
    OptionalLong content = flags.get(2) ? OptionalLong.of(in.readLong()) : OptionalLong.empty();
    Optional<Lines> lines = Optional.empty();
    if (flags.get(4)) {
      lines =
          Optional.of(
              new Lines(
                  in.readLong(),
                  in.readLong(),
                  in.readLong(),
                  in.readLong(),
                  Writer.valueOf(in.readUTF()),
                  in.readBoolean(),
                  in.readInt()));
    } else if (flags.get(3)) {
      lines = Optional.of(new Lines(stamp.size(), hash, 0, 0, Writer.DONE, false, in.readInt()));
    }
    return new FileProgress(stamp, hash, rows, flags.get(0), content, lines, flags.get(1));
  }

  /** Most files come whole and plain, and their lines need only an inode. */
  void write(DataOutput out) throws IOException {
    Lines text = text();
    boolean plain =
        text.equals(new Lines(stamp.size(), hash, 0, 0, Writer.DONE, false, text.inode));
    out.writeLong(stamp.size());
    Instant modified = stamp.modified();
    out.writeLong(modified.getEpochSecond());
    out.writeInt(modified.getNano());
    out.writeInt(stamp.changed());
    out.writeLong(hash);
    out.writeLong(rows);
    out.writeByte(
        (whole ? 1 : 0)
            | (countsEmptyRows ? 2 : 0)
            | (content.isPresent() ? 4 : 0)
            | (lines.isEmpty() ? 0 : plain ? 8 : 16));
    if (content.isPresent()) {
      out.writeLong(content.getAsLong());
    }
    if (!plain) {
      out.writeLong(text.length);
      out.writeLong(text.checksum);
      out.writeLong(text.start);
      out.writeLong(text.rowsBefore);
      out.writeUTF(text.writer.name());
      out.writeBoolean(text.held);
    }
    if (lines.isPresent()) {
      out.writeInt(text.inode);
    }
  }
}
