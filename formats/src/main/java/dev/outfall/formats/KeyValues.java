package dev.outfall.formats;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.WritePolicy;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The key bytes and the value bytes of a table's rows, for logs and for stores that are written
 * beside them. Each is a JSON object, of the key columns and of all columns, unless an option names
 * a column that holds the bytes.
 */
public final class KeyValues {
  public static final Option<String> KEY_COLUMN =
      Option.text(
          "key-column",
          "The key is this column's bytes as they are, in place of a JSON object. It must be the table's key.");
  public static final Option<String> VALUE_COLUMN =
      Option.text(
          "value-column",
          "The value is this column's bytes as they are, in place of a JSON object.");

  private final int[] keyColumns;
  private final boolean rawKey;
  private final int valueColumn;
  private final JsonLines keys;
  private final JsonLines values;

  public KeyValues(Resource resource, WritePolicy policy, Options options) {
    keyColumns = policy.key().stream().mapToInt(resource::indexOf).toArray();
    int keyColumn = bytesColumn(resource, options, KEY_COLUMN);
    rawKey = keyColumn >= 0;
    if (rawKey && !Arrays.equals(keyColumns, new int[] {keyColumn})) {
      throw new OutfallException(ErrorCode.USAGE, "the key-column is not the table's key")
          .hint("Add --key " + options.get(KEY_COLUMN) + ".");
    }
    valueColumn = bytesColumn(resource, options, VALUE_COLUMN);
    List<Field> keyFields = Arrays.stream(keyColumns).mapToObj(resource.fields()::get).toList();
    keys = new JsonLines(new Resource(resource.name(), keyFields, List.of()), Optional.empty());
    values = new JsonLines(resource, Optional.empty());
  }

  public Encoder of(Batch batch) {
    return new Encoder(batch.columns());
  }

  /** Encodes the rows of one batch, on one thread. */
  public final class Encoder {
    private final Column[] all;
    private final Column[] key;
    private final EncodedBuffer buffer = new EncodedBuffer();

    private Encoder(List<Column> columns) {
      all = columns.toArray(Column[]::new);
      key = Arrays.stream(keyColumns).mapToObj(columns::get).toArray(Column[]::new);
    }

    /** Returns null where the table has no key, or the key-column is NULL. */
    public byte @Nullable [] key(int row) {
      if (key.length == 0) {
        return null;
      }
      return rawKey ? bytes(key[0], row) : json(keys, key, row);
    }

    /** Returns null where the value-column is NULL. */
    public byte @Nullable [] value(int row) {
      return valueColumn < 0 ? json(values, all, row) : bytes(all[valueColumn], row);
    }

    private byte[] json(JsonLines form, Column[] columns, int row) {
      buffer.clear();
      form.encodeRow(columns, row, buffer);
      return Arrays.copyOf(buffer.array(), buffer.size());
    }
  }

  private static byte @Nullable [] bytes(Column column, int row) {
    return column.isNull(row) ? null : column.getBytes(row);
  }

  private static int bytesColumn(Resource resource, Options options, Option<String> option) {
    String name = options.find(option).orElse(null);
    if (name == null) {
      return -1;
    }
    int index = resource.indexOf(name);
    if (index < 0 || ColumnType.of(resource.fields().get(index)).width() >= 0) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "there is no column \"" + name + "\" of bytes or text for " + option.name())
          .hint("Name another, or leave the option out to write JSON.");
    }
    return index;
  }
}
