package dev.outfall.engine.embed;

import dev.outfall.api.Batch;
import dev.outfall.api.TableName;
import dev.outfall.engine.error.Errors;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.AbstractCollection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * A micro-batch in its file, of which a function gets views. An iterator holds one batch in memory
 * at a time.
 */
public final class SpooledRows<T> implements AutoCloseable {
  private final Path file;
  private final List<Frame> frames;
  private final RowBinding<T> binding;
  private final BufferAllocator allocator;
  private final Queue<Cursor> cursors = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  /** One batch of the file, and the bytes of other tables' batches to pass over before it. */
  private record Frame(long skip, int rows) {}

  /** Takes the rows in each batch of the file. */
  SpooledRows(Path file, List<Integer> sizes, RowBinding<T> binding, BufferAllocator allocator) {
    this.file = file;
    frames = sizes.stream().map(rows -> new Frame(0, rows)).toList();
    this.binding = binding;
    this.allocator = allocator;
  }

  /** Returns each table's rows, in the order in which the tables first come. */
  public Map<TableName, Collection<T>> byTable() throws IOException {
    Map<TableName, List<Frame>> own = new LinkedHashMap<>();
    Map<TableName, Long> ends = new HashMap<>();
    try (FileChannel channel = FileChannel.open(file)) {
      DataInputStream in = new DataInputStream(Channels.newInputStream(channel));
      for (Frame frame : frames) {
        long start = channel.position();
        TableName table = SpoolFile.readTable(in);
        own.computeIfAbsent(table, unused -> new ArrayList<>())
            .add(new Frame(start - ends.getOrDefault(table, 0L), frame.rows()));
        ends.put(table, channel.position());
      }
    }
    Map<TableName, Collection<T>> tables = new LinkedHashMap<>();
    own.forEach((table, some) -> tables.put(table, new View(some)));
    return tables;
  }

  public Collection<T> all() {
    return new View(frames);
  }

  @Override
  public void close() throws IOException {
    closed = true;
    for (Cursor cursor : cursors) {
      cursor.close();
    }
  }

  private final class View extends AbstractCollection<T> {
    private final List<Frame> own;

    View(List<Frame> own) {
      this.own = own;
    }

    @Override
    public int size() {
      long items = own.stream().mapToLong(frame -> binding.count(frame.rows())).sum();
      return (int) Math.min(Integer.MAX_VALUE, items);
    }

    @Override
    public Iterator<T> iterator() {
      return new Cursor(own);
    }
  }

  private final class Cursor implements Iterator<T> {
    private final List<Frame> wanted;
    private @Nullable DataInputStream in;
    private @Nullable Batch batch;
    private int batches;
    private int index;

    Cursor(List<Frame> wanted) {
      this.wanted = wanted;
      cursors.add(this);
    }

    @Override
    public boolean hasNext() {
      if (closed) {
        throw new IllegalStateException(
            "The rows were used after the function returned; copy them to keep them");
      }
      return batches < wanted.size() || (batch != null && index < binding.count(batch.rowCount()));
    }

    @Override
    public T next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      if (batch == null || index == binding.count(batch.rowCount())) {
        release();
        batch = Errors.unchecked(this::read);
        index = 0;
      }
      T item = binding.get(batch, index++);
      if (!(item instanceof Batch) && !hasNext()) {
        release();
      }
      return item;
    }

    private Batch read() throws IOException {
      if (in == null) {
        in = new DataInputStream(new BufferedInputStream(Files.newInputStream(file)));
      }
      in.skipNBytes(wanted.get(batches).skip());
      Batch next = SpoolFile.read(in, batches++, allocator);
      if (batches == wanted.size()) {
        // At once, as there may be a cursor for each of thousands of tables.
        in.close();
      }
      return next;
    }

    void close() throws IOException {
      release();
      if (in != null) {
        in.close();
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
