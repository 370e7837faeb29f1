package dev.outfall.duckdb;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.write.StagedRows;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.duckdb.DuckDBConnection;
import org.jspecify.annotations.Nullable;

/** Batches that one statement reads where they lie. It calls their columns c0, c1 and so on. */
final class ArrowRows extends ArrowReader {
  static final String VIEW = "temp.main." + StagedRows.SCRATCH + "arrow";

  private final Queue<List<Column>> batches = new ArrayDeque<>();
  private Schema schema = new Schema(List.of());
  private long bytes;
  private boolean open;

  ArrowRows(BufferAllocator allocator) {
    super(allocator);
  }

  /** Keeps a share of the columns. */
  synchronized void add(List<Column> columns) {
    List<Column> own = new ArrayList<>();
    for (Column column : columns) {
      Field field = Nesting.like(column.field(), "c" + own.size(), true);
      own.add(
          !hasNegativeInfinity(column)
              ? column.shareAs(field)
              : build(field, column.size(), (to, i) -> Types.copy(column, i, to, true)));
    }
    bytes += bytesOf(own);
    schema = new Schema(own.stream().map(Column::field).toList());
    batches.add(own);
  }

  /** Makes its reader wait for further batches until {@link #end}. */
  synchronized void keepOpen() {
    open = true;
  }

  /** Adds a batch once fewer than so many bytes wait, unless it has ended by then. */
  synchronized boolean offer(List<Column> columns, long most) {
    awaitWhile(() -> bytes >= most);
    if (open) {
      add(columns);
      notifyAll();
    }
    return open;
  }

  synchronized void end() {
    open = false;
    notifyAll();
  }

  private synchronized @Nullable List<Column> take() {
    awaitWhile(batches::isEmpty);
    List<Column> next = batches.poll();
    bytes -= next == null ? 0 : bytesOf(next);
    notifyAll();
    return next;
  }

  private synchronized void awaitWhile(BooleanSupplier condition) {
    try {
      while (open && condition.getAsBoolean()) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw OutfallException.stopped(e);
    }
  }

  private static long bytesOf(List<Column> columns) {
    return columns.stream().mapToLong(Column::bytes).sum();
  }

  private static boolean hasNegativeInfinity(Column column) {
    return column.specialRows().anyMatch(row -> column.special(row) == Special.NEGATIVE_INFINITY)
        || column.children().stream().anyMatch(ArrowRows::hasNegativeInfinity);
  }

  Column build(Field field, int size, ObjIntConsumer<ColumnBuilder> value) {
    try (ColumnBuilder builder = new ColumnBuilder(field, allocator)) {
      IntStream.range(0, size).forEach(row -> value.accept(builder, row));
      return builder.finish();
    }
  }

  /** Runs a statement that reads {@link #VIEW}, and lets go of the rows. */
  void feed(Session session, String statement) {
    try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
      Data.exportArrayStream(allocator, this, stream);
      try {
        session.call(
            connection -> {
              ((DuckDBConnection) connection)
                  .registerArrowStream(StagedRows.SCRATCH + "arrow", stream);
              return session.execute(statement);
            });
      } finally {
        stream.release();
      }
    } finally {
      closeReadSource();
    }
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    prepareLoadNextBatch();
    List<Column> next = take();
    if (next != null) {
      Batch batch =
          new Batch(
              new Resource(Selection.QUERY, schema.getFields(), List.of()),
              Batch.Origin.REBUILT,
              next.get(0).size(),
              next,
              null,
              null);
      loadRecordBatch(new VectorUnloader(batch.rows()).getRecordBatch());
      batch.release();
    }
    return next != null;
  }

  @Override
  public synchronized long bytesRead() {
    return bytes;
  }

  @Override
  protected synchronized void closeReadSource() {
    end();
    batches.forEach(columns -> columns.forEach(Column::close));
    batches.clear();
  }

  @Override
  protected Schema readSchema() {
    return schema;
  }
}
