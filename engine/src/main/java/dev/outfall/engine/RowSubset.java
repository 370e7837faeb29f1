package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Copies some rows of a batch, with what they carry, into a batch that the caller releases. */
final class RowSubset {
  private final Batch batch;
  private final int[] rows;
  private final BufferAllocator allocator;
  private final List<Column> made = new ArrayList<>();

  private RowSubset(Batch batch, BitSet rows, BufferAllocator allocator) {
    this.batch = batch;
    this.rows = rows.stream().toArray();
    this.allocator = allocator;
  }

  static Batch of(Batch batch, BitSet rows, Optional<Carry> carry, BufferAllocator allocator) {
    RowSubset subset = new RowSubset(batch, rows, allocator);
    try {
      return subset.copy(carry.orElse(null));
    } catch (Throwable thrown) {
      subset.made.forEach(Column::close);
      throw thrown;
    }
  }

  private Batch copy(@Nullable Carry carry) {
    Resource resource = batch.resource();
    List<Column> columns = new ArrayList<>();
    for (int i = 0; i < resource.fields().size(); i++) {
      int index = i;
      columns.add(copy(index, carry == null ? row -> row : row -> carry.source(index, row)));
    }
    Changes changes = batch.changes().map(all -> copy(all, carry)).orElse(null);
    return new Batch(resource, batch.origin(), rows.length, columns, changes, null);
  }

  private Changes copy(Changes all, @Nullable Carry carry) {
    List<Column> before = new ArrayList<>();
    Optional<Column> unsent = Optional.empty();
    if (carry != null && IntStream.of(rows).anyMatch(row -> !carry.missing(row).isEmpty())) {
      Resource resource = batch.resource();
      resource.key().forEach(name -> before.add(copy(resource.indexOf(name), carry::origin)));
      ObjIntConsumer<ColumnBuilder> mask =
          (out, row) -> {
            BitSet missing = carry.missing(row);
            out.put(missing.isEmpty() ? null : missing.toByteArray());
          };
      unsent = Optional.of(build(ColumnType.BINARY.field("unsent", true), mask));
    }
    return new Changes(
        IntStream.of(rows).mapToObj(batch::operation).toList(),
        before,
        all.positions().map(this::copy),
        all.eventTimes().map(this::copy),
        unsent,
        all.watermark());
  }

  private Column copy(Column beside) {
    Cells from = new Cells(beside);
    return build(beside.type().field(beside.name(), true), (out, row) -> from.copy(row, out));
  }

  private Column copy(int index, IntUnaryOperator source) {
    Cells from = new Cells(batch.columns().get(index));
    return build(
        batch.resource().fields().get(index), (out, row) -> from.copy(source.applyAsInt(row), out));
  }

  private Column build(Field field, ObjIntConsumer<ColumnBuilder> value) {
    try (ColumnBuilder out = new ColumnBuilder(field, allocator)) {
      for (int row : rows) {
        value.accept(out, row);
      }
      made.add(out.finish());
    }
    return made.get(made.size() - 1);
  }
}
