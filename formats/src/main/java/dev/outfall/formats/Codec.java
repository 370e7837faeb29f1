package dev.outfall.formats;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdException;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.EncodedBuffer;
import io.airlift.compress.MalformedInputException;
import io.airlift.compress.lz4.Lz4Compressor;
import io.airlift.compress.lz4.Lz4Decompressor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.parquet.format.CompressionCodec;
import org.xerial.snappy.Snappy;

/** Compresses one block at a time. A block of gzip or zstd is a whole member or frame. */
public enum Codec {
  NONE,
  SNAPPY,
  GZIP,
  ZSTD,
  LZ4_RAW;

  private static final int ZSTD_LEVEL = 3;

  /** Returns the codec that a Parquet file names, and refuses one that is not here. */
  public static Codec of(CompressionCodec named) {
    for (Codec codec : values()) {
      if (codec.inParquet() == named) {
        return codec;
      }
    }
    throw new OutfallException(ErrorCode.UNSUPPORTED, "it is compressed with " + named)
        .hint("Write it with snappy, zstd, gzip or lz4_raw, or without compression.");
  }

  public CompressionCodec inParquet() {
    return this == NONE ? CompressionCodec.UNCOMPRESSED : CompressionCodec.valueOf(name());
  }

  /** Hands the compressed block to the transport, in one piece. */
  public void compress(
      byte[] bytes, int offset, int length, EncodedBuffer.Transport<IOException> to)
      throws IOException {
    switch (this) {
      case NONE -> to.send(bytes, offset, length);
      case SNAPPY -> {
        byte[] block = new byte[Snappy.maxCompressedLength(length)];
        to.send(block, 0, Snappy.compress(bytes, offset, length, block, 0));
      }
      case GZIP -> {
        ByteArrayOutputStream block = new ByteArrayOutputStream(length / 4);
        try (GZIPOutputStream gzip = new GZIPOutputStream(block, 16 << 10)) {
          gzip.write(bytes, offset, length);
        }
        to.send(block.toByteArray(), 0, block.size());
      }
      case ZSTD -> {
        byte[] block = new byte[Math.toIntExact(Zstd.compressBound(length))];
        try (ZstdCompressCtx zstd = new ZstdCompressCtx()) {
          zstd.setLevel(ZSTD_LEVEL).setChecksum(true);
          to.send(block, 0, zstd.compressByteArray(block, 0, block.length, bytes, offset, length));
        }
      }
      case LZ4_RAW -> {
        Lz4Compressor lz4 = new Lz4Compressor();
        byte[] block = new byte[lz4.maxCompressedLength(length)];
        to.send(block, 0, lz4.compress(bytes, offset, length, block, 0, block.length));
      }
    }
  }

  /**
   * Unpacks a block into the start of the target.
   *
   * @throws IOException if the block is damaged, or does not hold exactly {@code size} bytes
   */
  public void decompress(byte[] block, int offset, int length, byte[] target, int size)
      throws IOException {
    Objects.checkFromIndexSize(offset, length, block.length);
    Objects.checkFromIndexSize(0, size, target.length);
    try {
      if (unpack(block, offset, length, target, size) != size) {
        throw new IOException("the data does not have its stated size");
      }
    } catch (ZstdException | MalformedInputException | IllegalArgumentException e) {
      throw new IOException("the compressed data is damaged", e);
    }
  }

  private long unpack(byte[] block, int offset, int length, byte[] target, int size)
      throws IOException {
    return switch (this) {
      case NONE -> {
        System.arraycopy(block, offset, target, 0, Math.min(length, size));
        yield length;
      }
      // The native code trusts the size that the block states.
      case SNAPPY ->
          Snappy.uncompressedLength(block, offset, length) == size
              ? Snappy.uncompress(block, offset, length, target, 0)
              : -1;
      case GZIP -> {
        try (InputStream in =
            new GZIPInputStream(new ByteArrayInputStream(block, offset, length), 16 << 10)) {
          int count = in.readNBytes(target, 0, size);
          yield in.read() < 0 ? count : -1;
        }
      }
      case ZSTD -> Zstd.decompressByteArray(target, 0, size, block, offset, length);
      case LZ4_RAW -> new Lz4Decompressor().decompress(block, offset, length, target, 0, size);
    };
  }

  /** Returns the word that users write. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
