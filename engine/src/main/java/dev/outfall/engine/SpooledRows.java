package dev.outfall.engine;

import dev.outfall.api.Batch;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.AbstractCollection;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** A micro-batch as its function sees it. An iterator holds one batch in memory at a time. */
final class SpooledRows<T> extends AbstractCollection<T> implements AutoCloseable {
  private final Path file;
  private final List<Integer> sizes;
  private final RowBinding<T> binding;
  private final BufferAllocator allocator;
  private final Queue<Cursor> cursors = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  /** Takes the rows in each batch of the file. */
  SpooledRows(Path file, List<Integer> sizes, RowBinding<T> binding, BufferAllocator allocator) {
    this.file = file;
    this.sizes = sizes;
    this.binding = binding;
    this.allocator = allocator;
  }

  @Override
  public int size() {
    return (int) Math.min(Integer.MAX_VALUE, sizes.stream().mapToLong(binding::count).sum());
  }

  @Override
  public Iterator<T> iterator() {
    Cursor cursor = new Cursor();
    cursors.add(cursor);
    return cursor;
  }

  @Override
  public void close() {
    closed = true;
    cursors.forEach(Cursor::close);
  }

  private final class Cursor implements Iterator<T> {
    private @Nullable DataInputStream in;
    private @Nullable Batch batch;
    private int batches;
    private int index;

    @Override
    public boolean hasNext() {
      if (closed) {
        throw new IllegalStateException(
            "The rows were used after the function returned; copy them to keep them");
      }
      return batches < sizes.size() || (batch != null && index < binding.count(batch.rowCount()));
    }

    @Override
    public T next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      if (batch == null || index == binding.count(batch.rowCount())) {
        release();
        try {
          in =
              in != null
                  ? in
                  : new DataInputStream(new BufferedInputStream(Files.newInputStream(file)));
          batch = Spool.read(in, batches++, allocator);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        index = 0;
      }
      return binding.get(batch, index++);
    }

    void close() {
      release();
      try {
        if (in != null) {
          in.close();
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void release() {
      if (batch != null) {
        batch.release();
        batch = null;
      }
    }
  }
}
