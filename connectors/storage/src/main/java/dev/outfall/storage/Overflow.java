package dev.outfall.storage;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.formats.Codec;
import dev.outfall.formats.output.Slice;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Rows that found no open file. They wait by place, in memory and then in a temporary file, until
 * the epoch ends, so that rows in any order make few files.
 */
final class Overflow<P> implements AutoCloseable {
  private static final long MEMORY = 32 << 20;
  private static final int LARGEST_PIECE = 1 << 20;

  private record Piece(long offset, int length, int size, int crc) {}

  private static final class Waiting {
    final List<Piece> pieces = new ArrayList<>();
    EncodedBuffer held = new EncodedBuffer();
  }

  private final Map<P, Waiting> waiting = new LinkedHashMap<>();
  private @Nullable ScratchFile file;
  private long memory;

  OpenFile.Written add(P place, Slice rows) {
    EncodedBuffer packed = new EncodedBuffer();
    PackedRows.pack(rows, packed);
    int crc = packed.sendTo((bytes, offset, length) -> hold(place, bytes, length));
    // Its bytes are counted nowhere, as the size that they will have is not known.
    return new OpenFile.Written(crc, 0);
  }

  synchronized List<P> places() {
    return List.copyOf(waiting.keySet());
  }

  /** Lends the rows of one place, in order. Several places may be drained at once. */
  void drain(P place, Resource resource, BufferAllocator allocator, Consumer<Slice> to) {
    Waiting rows;
    synchronized (this) {
      rows = requireNonNull(waiting.remove(place));
    }

    // Making a batch costs as much as many rows do, so small pieces are joined.
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    Runnable lend =
        () -> {
          Batch batch = PackedRows.unpack(packed.toByteArray(), resource, allocator);
          packed.reset();
          try {
            to.accept(Slice.of(batch));
          } finally {
            batch.release();
          }
        };
    for (Piece piece : rows.pieces) {
      if (packed.size() >= LARGEST_PIECE) {
        lend.run();
      }
      packed.writeBytes(read(piece));
    }
    rows.held.sendTo(packed::write);
    lend.run();
  }

  @Override
  public synchronized void close() {
    waiting.clear();
    if (file != null) {
      file.close();
    }
  }

  private synchronized void hold(P place, byte[] packed, int length) {
    Waiting rows = waiting.computeIfAbsent(place, unused -> new Waiting());
    rows.held.put(packed, 0, length);
    rows.held.seal();
    // A buffer takes up to twice what it holds.
    memory += 2L * length;
    if (rows.held.size() >= LARGEST_PIECE) {
      spill(rows);
    }
    if (memory > MEMORY) {
      waiting.values().stream().filter(each -> each.held.size() > 0).forEach(this::spill);
    }
  }

  private void spill(Waiting rows) {
    ScratchFile out = file == null ? new ScratchFile() : file;
    file = out;
    long offset = out.size();
    try {
      int crc =
          rows.held.sendTo(
              (bytes, from, length) -> Codec.SNAPPY.compress(bytes, from, length, out::append));
      rows.pieces.add(new Piece(offset, (int) (out.size() - offset), rows.held.size(), crc));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    memory -= 2L * rows.held.size();
    rows.held = new EncodedBuffer();
  }

  private byte[] read(Piece piece) {
    byte[] block = new byte[piece.length];
    byte[] packed = new byte[piece.size];
    try (InputStream in = requireNonNull(file).read(piece.offset, piece.length)) {
      Codec.SNAPPY.decompress(
          block, 0, in.readNBytes(block, 0, block.length), packed, packed.length);
      CRC32C crc = new CRC32C();
      crc.update(packed);
      if ((int) crc.getValue() != piece.crc) {
        throw new IOException("the checksum differs");
      }
      return packed;
    } catch (IOException e) {
      throw new OutfallException(ErrorCode.INTEGRITY, "rows changed in a temporary file", e)
          .hint("Suspect this machine's disk or memory.");
    }
  }
}
