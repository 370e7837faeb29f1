package dev.outfall.engine;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;

/** Small sources whose every step a test decides. */
final class Scripts {
  private Scripts() {}

  /** A table with the one column {@code id}. */
  record Table(Resource resource, Optional<String> location, Supplier<List<Part>> parts)
      implements SourceTable {
    @Override
    public List<Part> split() {
      return parts.get();
    }
  }

  static Table table(String name, Part... parts) {
    return table(TableName.of(name), () -> List.of(parts));
  }

  static Table table(TableName name, Supplier<List<Part>> parts) {
    Resource resource = new Resource(name, List.of(ColumnType.INT64.field("id", true)), List.of());
    return new Table(resource, Optional.of("source/" + name), parts);
  }

  static Part part(Consumer<RowWriter> reader) {
    return new Part("", 0, reader);
  }

  static void ids(RowWriter out, long from, long to) {
    for (long id = from; id < to; id++) {
      out.begin();
      out.column(0).putLong(id);
      out.end();
    }
  }

  /** The table {@code t}, with ids from 0. */
  static Table numbers(int count) {
    return table("t", part(out -> ids(out, 0, count)));
  }

  static Pipeline pipeline(BufferAllocator allocator, Sink sink, SourceTable... tables) {
    return Pipeline.from(context -> List.of(tables)).to(sink).allocator(allocator);
  }

  static void await(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
