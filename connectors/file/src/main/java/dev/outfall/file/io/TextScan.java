package dev.outfall.file.io;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.BadEncoding;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * One look through a file's text, as UTF-8 and unpacked. It finds the known starts that the text
 * has, and lets later passes read just that text while the file grows.
 */
public final class TextScan {
  private static final int BLOCK = 64 << 10;

  /** The first bytes of some text. */
  public record Start(long length, long checksum) {}

  private final StoredFile file;
  private final Options options;
  private final int inode;
  private final List<Long> blocks = new ArrayList<>();
  // For each known start, whether the text goes on within its last line.
  private final Map<Start, Boolean> found = new HashMap<>();
  private final TwoCrcs crcs = new TwoCrcs();

  private long length;
  private byte first;
  private byte last = '\n';
  private boolean endsInCharacter;

  /** Looks for starts that are given as checksums by length. */
  public TextScan(StoredFile file, Options options, NavigableMap<Long, Set<Long>> known)
      throws IOException {
    this.file = file;
    this.options = options;
    inode = file.inode();
    byte[] block = new byte[BLOCK];
    try (InputStream raw = file.openAsItIs();
        InputStream content = Compression.unpack(raw, ExpansionLimit.of(options))) {
      InputStream text = TextDecoding.toUtf8(content, options);
      for (int count = fill(text, block, BLOCK); count > 0; count = fill(text, block, BLOCK)) {
        see(block, count, known);
        if (count < BLOCK) {
          break;
        }
      }
    }
    note(known.get(length), false);
  }

  private void see(byte[] block, int count, NavigableMap<Long, Set<Long>> known) {
    long offset = length;

    for (Map.Entry<Long, Set<Long>> start : known.subMap(offset, offset + count).entrySet()) {
      int at = (int) (start.getKey() - offset);
      take(block, (int) (length - offset), at);
      note(start.getValue(), !isBreak(last) && !isBreak(block[at]));
    }
    take(block, (int) (length - offset), count);
    blocks.add(crcOf(block, count));
    for (int at = 0; at < count && first <= ' ' && first >= 0; at++) {
      first = block[at];
    }
  }

  private void take(byte[] block, int from, int to) {
    crcs.update(block, from, to - from);
    length += to - from;
    last = to > from ? block[to - 1] : last;
  }

  private void note(@Nullable Set<Long> checksums, boolean midLine) {
    if (checksums != null && checksums.contains(crcs.value())) {
      found.put(new Start(length, crcs.value()), midLine);
    }
  }

  public long length() {
    return length;
  }

  public Set<Start> knownStarts() {
    return found.keySet();
  }

  /** Whether the last line of a known start has since become longer. */
  public boolean continuesLastLine(Start start) {
    return found.getOrDefault(start, false);
  }

  public boolean isArray() {
    return first == '[';
  }

  public boolean endsInLineBreak() {
    return isBreak(last) && !endsInCharacter;
  }

  /** Whether the first bytes of a character follow the text. */
  public boolean endsInCharacter() {
    return endsInCharacter;
  }

  /** Whether the file still begins with this text. */
  public boolean isStillThere() {
    try (InputStream in = open(length)) {
      in.transferTo(OutputStream.nullOutputStream());
      return file.inode() == inode;
    } catch (IOException | OutfallException e) {
      return false;
    }
  }

  /** Returns that of the file which held this text. */
  public int inode() {
    return inode;
  }

  public long checksumTo(long end) {
    if (end == length) {
      return crcs.value();
    }
    TwoCrcs part = new TwoCrcs();
    try (InputStream in = open(end)) {
      part.update(in);
    } catch (IOException e) {
      throw ReadErrors.explain(e).during("read " + file.path());
    }
    return part.value();
  }

  /**
   * Reads the text up to an offset. No byte is handed over before its block has proved the same.
   */
  InputStream open(long end) {
    InputStream raw;
    try {
      raw = file.renamedWith(inode).openAsItIs();
    } catch (OutfallException e) {
      throw e.code() == ErrorCode.NOT_FOUND ? ReadErrors.moved(file.path()) : e;
    }
    return new BlockStream() {
      private final byte[] block = new byte[BLOCK];
      private InputStream content = raw;
      private @Nullable InputStream text;
      private long position;

      @Override
      public int read(byte[] target, int offset, int wanted) throws IOException {
        if (position >= end) {
          return -1;
        }
        int at = (int) (position % BLOCK);
        if (at == 0) {
          load();
        }
        int count = (int) Math.min(Math.min(wanted, BLOCK - at), end - position);
        System.arraycopy(block, at, target, offset, count);
        position += count;
        return count;
      }

      private void load() throws IOException {
        int size = (int) Math.min(BLOCK, length - position);
        file.checkCancellation();
        try {
          if (text == null) {
            content = Compression.unpack(raw, ExpansionLimit.of(options));
            text = TextDecoding.toUtf8(content, options);
          }
          if (text.readNBytes(block, 0, size) == size
              && crcOf(block, size) == blocks.get((int) (position / BLOCK))) {
            return;
          }
        } catch (BadEncoding e) {
          // It was valid before.
        }
        throw ReadErrors.moved(file.path());
      }

      @Override
      public void close() throws IOException {
        try (raw) {
          content.close();
        }
      }
    };
  }

  private int fill(InputStream text, byte[] block, int size) throws IOException {
    file.checkCancellation();
    int filled = 0;
    try {
      for (int count = 0; count >= 0 && filled < size; filled += Math.max(count, 0)) {
        count = text.read(block, filled, size - filled);
      }
    } catch (BadEncoding e) {
      if (!e.isAtEnd()) {
        throw e;
      }
      endsInCharacter = true;
    }
    return filled;
  }

  private static long crcOf(byte[] block, int count) {
    CRC32C crc = new CRC32C();
    crc.update(block, 0, count);
    return crc.getValue();
  }

  private static boolean isBreak(byte b) {
    return b == '\n' || b == '\r';
  }
}
