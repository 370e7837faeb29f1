package dev.outfall.kinesis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.Spelling;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.async.Entries;
import dev.outfall.async.Entry;
import dev.outfall.async.Service;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Turns the rows of one resource into partition keys and data. */
final class RecordEncoder implements Service.Encoder {
  private static final byte[] TRUNCATE = "truncate".getBytes(UTF_8);

  private final int[] keyColumns;
  private final int dataColumn;
  private final int operationColumn;
  private final @Nullable JsonRecords json;

  RecordEncoder(Resource resource, WritePolicy policy, Options options, Consumer<String> warnings) {
    List<String> key = options.find(KinesisFactory.PARTITION_KEY).orElse(policy.key());
    keyColumns =
        key.stream()
            .mapToInt(name -> indexOf(resource, name, KinesisFactory.PARTITION_KEY))
            .toArray();
    dataColumn =
        options
            .find(KinesisFactory.DATA_COLUMN)
            .map(name -> indexOf(resource, name, KinesisFactory.DATA_COLUMN))
            .orElse(-1);
    json = dataColumn < 0 ? new JsonRecords(resource, policy, options) : null;
    operationColumn =
        JsonRecords.isHistory(resource) ? resource.indexOf(JsonRecords.OPERATION) : -1;
    if (json == null && ColumnType.of(resource.fields().get(dataColumn)).width() >= 0) {
      throw new OutfallException(ErrorCode.CONFLICT, "the data-column holds neither bytes nor text")
          .hint("Name another, or leave the option out to send JSON.");
    }
    if (json == null && operationColumn >= 0) {
      warnings.accept(
          "With data-column, the records of " + resource.name() + " do not carry their operation.");
    }
    if (operationColumn >= 0 && !policy.key().containsAll(key)) {
      warnings.accept(
          "The partition key of "
              + resource.name()
              + " is not part of its key, so the changes of one row may"
              + " arrive out of order: when its value changes, and when a delete does not carry it.");
    }
  }

  boolean isKeyed() {
    return keyColumns.length > 0;
  }

  boolean needsNoLabel() {
    return json == null || json.namesTable();
  }

  @Override
  public Entries encode(Batch batch) {
    List<Column> columns = batch.columns();
    Column[] key = Arrays.stream(keyColumns).mapToObj(columns::get).toArray(Column[]::new);
    if (json == null) {
      Column data = columns.get(dataColumn);
      return row -> asIs(key, data, row);
    }
    IntFunction<byte[]> data = json.of(batch);
    boolean changes = operationColumn >= 0 || batch.changes().isPresent();
    return new Entries() {
      @Override
      public Entry of(int row) {
        String text =
            isBarrier(row)
                ? batch.resource().name().toString()
                : isKeyed() ? PartitionKeys.of(key, row) : null;
        return new Entry(text == null ? null : PartitionKeys.fitted(text), data.apply(row));
      }

      @Override
      public boolean isBarrier(int row) {
        return changes && truncates(batch, row);
      }
    };
  }

  /** The data does not hold the key, so a digest in its place would lose it. */
  private static Entry asIs(Column[] key, Column data, int row) {
    if (data.isNull(row)) {
      throw new OutfallException(ErrorCode.BAD_ROW, "the record's data is NULL");
    }
    if (key.length == 1 && key[0].isNull(row)) {
      throw new OutfallException(ErrorCode.BAD_ROW, "the partition key is NULL");
    }
    String text = key.length == 0 ? null : PartitionKeys.of(key, row);
    if (text != null && !PartitionKeys.fits(text)) {
      throw new OutfallException(
          ErrorCode.BAD_ROW,
          "the partition key has "
              + text.length()
              + " characters, and Kinesis takes 1 to "
              + PartitionKeys.LONGEST);
    }
    return new Entry(text, data.getBytes(row));
  }

  private boolean truncates(Batch batch, int row) {
    if (operationColumn < 0) {
      return batch.operation(row) == Operation.TRUNCATE;
    }
    Column operations = batch.columns().get(operationColumn);
    return !operations.isNull(row)
        && operations.length(row) == TRUNCATE.length
        && Arrays.equals(operations.getBytes(row), TRUNCATE);
  }

  private static int indexOf(Resource resource, String column, Option<?> option) {
    int index = resource.indexOf(column);
    if (index < 0) {
      List<String> names = resource.fields().stream().map(Field::getName).toList();
      throw new OutfallException(
              ErrorCode.USAGE, "there is no column \"" + column + "\" for " + option.name())
          .hint(
              Spelling.suggest(column, names)
                  + "The columns are: "
                  + String.join(", ", names)
                  + ".");
    }
    return index;
  }
}
