package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Copies some rows of some batches, with what they carry, into a batch that the caller releases.
 */
final class RowSubset {
  private final List<Slice> slices;
  private final BufferAllocator allocator;
  private final List<Column> made = new ArrayList<>();

  /** Some rows of one batch, in order. */
  static final class Slice {
    final Batch batch;
    private int[] rows = new int[8];
    private int count;

    Slice(Batch batch) {
      this.batch = batch;
    }

    void add(int row) {
      if (count == rows.length) {
        rows = Arrays.copyOf(rows, 2 * count);
      }
      rows[count++] = row;
    }

    IntStream rows() {
      return Arrays.stream(rows, 0, count);
    }
  }

  private RowSubset(List<Slice> slices, BufferAllocator allocator) {
    this.slices = slices;
    this.allocator = allocator;
  }

  static Batch of(Batch batch, BitSet rows, Optional<Carry> carry, BufferAllocator allocator) {
    Slice slice = new Slice(batch);
    rows.stream().forEach(slice::add);
    return new RowSubset(List.of(slice), allocator).copy(batch.resource(), carry.orElse(null));
  }

  /**
   * Leaves out some rows. Like {@link #gather}, it is for batches in which every value was sent.
   */
  static Batch without(Batch batch, BitSet rows, BufferAllocator allocator) {
    BitSet rest = (BitSet) rows.clone();
    rest.flip(0, batch.rowCount());
    return of(batch, rest, Optional.empty(), allocator);
  }

  static Batch gather(Resource resource, List<Slice> slices, BufferAllocator allocator) {
    return new RowSubset(slices, allocator).copy(resource, null);
  }

  private Batch copy(Resource resource, @Nullable Carry carry) {
    try {
      List<Column> columns = new ArrayList<>();
      for (int i = 0; i < resource.fields().size(); i++) {
        int index = i;
        columns.add(
            copy(resource, index, carry == null ? row -> row : row -> carry.source(index, row)));
      }
      boolean changed = slices.stream().anyMatch(slice -> slice.batch.changes().isPresent());
      int rows = slices.stream().mapToInt(slice -> slice.count).sum();
      return new Batch(
          resource,
          slices.get(0).batch.origin(),
          rows,
          columns,
          changed ? changes(resource, carry) : null,
          slices.get(0).batch.checkpointDelta().orElse(null));
    } catch (Throwable thrown) {
      made.forEach(Column::close);
      throw thrown;
    }
  }

  private Changes changes(Resource resource, @Nullable Carry carry) {
    List<Column> before = new ArrayList<>();
    Optional<Column> unsent = Optional.empty();
    if (carry != null && slices.get(0).rows().anyMatch(row -> !carry.missing(row).isEmpty())) {
      resource
          .key()
          .forEach(name -> before.add(copy(resource, resource.indexOf(name), carry::origin)));
      unsent =
          Optional.of(
              build(
                  ColumnType.BINARY.field("unsent", true),
                  (out, slice) ->
                      slice
                          .rows()
                          .mapToObj(carry::missing)
                          .forEach(
                              missing ->
                                  out.put(missing.isEmpty() ? null : missing.toByteArray()))));
    }
    List<Operation> operations = new ArrayList<>();
    slices.forEach(
        slice -> slice.rows().forEach(row -> operations.add(slice.batch.operation(row))));
    Optional<Instant> watermark =
        slices.get(slices.size() - 1).batch.changes().flatMap(Changes::watermark);
    return new Changes(
        operations,
        before,
        beside(Changes::positions),
        beside(Changes::eventTimes),
        unsent,
        watermark);
  }

  private Optional<Column> beside(Function<Changes, Optional<Column>> which) {
    Function<Slice, Optional<Column>> source = slice -> slice.batch.changes().flatMap(which);
    return slices.stream()
        .flatMap(slice -> source.apply(slice).stream())
        .findFirst()
        .map(
            model ->
                build(
                    model.type().field(model.name(), true),
                    (out, slice) ->
                        source
                            .apply(slice)
                            .ifPresentOrElse(
                                column -> copy(column, slice, row -> row, out),
                                () -> slice.rows().forEach(row -> out.putNull()))));
  }

  private Column copy(Resource resource, int index, IntUnaryOperator source) {
    return build(
        resource.fields().get(index),
        (out, slice) -> copy(slice.batch.columns().get(index), slice, source, out));
  }

  private static void copy(Column column, Slice slice, IntUnaryOperator source, ColumnBuilder out) {
    Cells from = new Cells(column);
    for (int i = 0; i < slice.count; i++) {
      from.copy(source.applyAsInt(slice.rows[i]), out);
    }
  }

  private Column build(Field field, BiConsumer<ColumnBuilder, Slice> values) {
    try (ColumnBuilder out = new ColumnBuilder(field, allocator)) {
      slices.forEach(slice -> values.accept(out, slice));
      made.add(out.finish());
    }
    return made.get(made.size() - 1);
  }
}
