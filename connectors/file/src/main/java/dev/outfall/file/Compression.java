package dev.outfall.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/**
 * Unpacks gzip and zstd, and refuses other binary formats, going by the first bytes and not by the
 * name.
 */
final class Compression {
  static final String PARQUET = "PAR1\025";

  // The second begins a frame without content, as parallel compressors write first.
  private static final List<String> ZSTD = List.of("(\265/\375", "P*M\030");
  private static final String GZIP = "\037\213";
  private static final Map<String, String> REFUSED =
      Map.of(
          PARQUET,
          "a Parquet file",
          "\3757zXZ",
          "compressed with xz",
          "BZh91AY",
          "compressed with bzip2",
          "PK\003\004",
          "a zip archive or an Excel workbook",
          "\320\317\021\340",
          "an Excel workbook",
          "SQLite format 3\000",
          "a SQLite database");

  private Compression() {}

  /** Returns the content. Closing it frees what unpacking needs. */
  static InputStream unpack(InputStream raw) throws IOException {
    PushbackInputStream in = new PushbackInputStream(raw, 16);
    for (Map.Entry<String, String> format : REFUSED.entrySet()) {
      if (startsWith(in, format.getKey())) {
        throw new OutfallException(ErrorCode.UNSUPPORTED, "it is " + format.getValue())
            .hint(
                format.getValue().contains("SQLite")
                    ? "Write sqlite: before its path."
                    : "Give CSV or JSON, plain or compressed with gzip or zstd, or a .parquet file.");
      }
    }
    for (String magic : ZSTD) {
      if (startsWith(in, magic)) {
        return new ZstdInputStreamNoFinalizer(in);
      }
    }
    return startsWith(in, GZIP) ? new WholeGzip(new Counted(in)) : in;
  }

  /** Reads no further than the first byte that differs, since a pipe may have no more. */
  private static boolean startsWith(PushbackInputStream in, String magic) throws IOException {
    byte[] expected = magic.getBytes(ISO_8859_1);
    int same = 0;
    while (same < expected.length) {
      int b = in.read();
      if (b != (expected[same] & 0xFF)) {
        if (b >= 0) {
          in.unread(b);
        }
        break;
      }
      same++;
    }
    in.unread(expected, 0, same);
    return same == expected.length;
  }

  /** The JDK takes a damaged member after the first for the end, which would lose its rows. */
  private static final class WholeGzip extends GZIPInputStream {
    private static final int TRAILER_BYTES = 8;

    private final Counted source;
    private long lastFill;

    WholeGzip(Counted source) throws IOException {
      super(source, 64 << 10);
      this.source = source;
    }

    @Override
    protected void fill() throws IOException {
      super.fill();
      lastFill = source.total;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = super.read(target, offset, length);
      if (count < 0 && inf.getRemaining() + source.total - lastFill > TRAILER_BYTES) {
        throw new ZipException("other bytes follow the compressed data");
      }
      return count;
    }
  }

  private static final class Counted extends BlockStream {
    private final InputStream in;
    private long total;

    Counted(InputStream in) {
      this.in = in;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = in.read(target, offset, length);
      total += Math.max(count, 0);
      return count;
    }

    /** The JDK looks for another member only if bytes are said to be waiting. */
    @Override
    public int available() {
      return 1;
    }
  }
}
