package dev.outfall.kinesis;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.ElementConverter;
import dev.outfall.api.source.RowWriter;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Carries each element's record as a row of two columns. */
record RecordRows<T>(
    TableName table, KinesisSink.Converter<T> converter, KinesisSink.@Nullable PartitionKey<T> key)
    implements ElementConverter<T> {
  static final String KEY = "partition_key";
  static final String DATA = "data";

  @Override
  public Resource resource() {
    // Nullable, so that the sink can refuse a null as a bad row.
    return new Resource(
        table,
        List.of(ColumnType.TEXT.field(KEY, true), ColumnType.BINARY.field(DATA, true)),
        List.of());
  }

  @Override
  public void convert(T element, ElementContext context, RowWriter out) {
    KinesisRecord record =
        requireNonNull(converter.convert(element, context), "the record is null");
    out.begin();
    out.column(0).put(record.partitionKey());
    out.column(1).put(record.data());
    out.end();
  }

  @Override
  public Optional<ToIntFunction<T>> keyHash() {
    return Optional.ofNullable(key).map(KeyHash::new);
  }

  private record KeyHash<T>(KinesisSink.PartitionKey<T> key)
      implements ToIntFunction<T>, Serializable {
    @Override
    public int applyAsInt(T element) {
      return Objects.hashCode(key.of(element));
    }
  }
}
