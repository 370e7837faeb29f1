package dev.outfall.engine.cluster;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.plan.TemplateResolver;
import dev.outfall.engine.value.ValueOrder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Refuses two different rows with one key, unless one has a higher version, since after a shuffle
 * neither is the later. It takes the rows of a key together, and as the destination gets them,
 * since a filter, a cast or a route changes which of them wins.
 */
final class RepeatedKeys {
  private final TableWrite write;
  private final List<String> named;
  private final int[] key;
  private final int version;
  private final Optional<TemplateResolver> routes;
  // Of the key at hand, in each table.
  private final Map<TableName, Latest> latest = new HashMap<>();
  private List<@Nullable Object> current = List.of();

  private record Latest(Object version, String row, boolean tied) {
    Latest or(Latest other) {
      int order = ValueOrder.compare(version, other.version);
      return order == 0
          ? new Latest(version, row, tied || !row.equals(other.row))
          : order > 0 ? this : other;
    }
  }

  RepeatedKeys(ClusterSink<?> sink, TableWrite write) {
    this.write = write;
    Optional<String> versioned = sink.inputVersion().or(write.policy::versionColumn);
    named = Stream.concat(sink.inputKey().stream(), versioned.stream()).toList();
    key = write.policy.key().stream().mapToInt(write.to::indexOf).toArray();
    version = write.policy.versionColumn().map(write.to::indexOf).orElse(-1);
    routes = write.resolver();
  }

  void check(Batch batch) {
    int rows = batch.rowCount();
    for (int row = 0; row < rows; row++) {
      List<@Nullable Object> next = keyOf(batch, row);
      boolean again = next.equals(current);
      if (!again) {
        endKey();
        current = next;
      } else if (row > 0 && latest.isEmpty()) {
        note(batch, row - 1);
      }
      // Most keys come once, so their other values are read only if the batch ends there.
      if (again || row == rows - 1) {
        note(batch, row);
      }
    }
  }

  /** Comes after the last row of a key. */
  void endKey() {
    if (!latest.isEmpty() && latest.values().stream().anyMatch(Latest::tied)) {
      throw Errors.conflict(
              "two rows have the same "
                  + String.join(", ", named)
                  + ", and the shuffle gives them in no order")
          .hint("Set version-column to a column that tells the later, or keep one row per key.");
    }
    latest.clear();
  }

  private void note(Batch batch, int row) {
    List<Column> columns = batch.columns();
    // A row whose key or version is NULL is a bad row, whatever the others hold.
    if (current.contains(null) || (version >= 0 && columns.get(version).isNull(row))) {
      return;
    }
    String values =
        batch.operation(row) + PlainJson.of(columns.stream().map(own -> own.value(row)).toList());
    Object rank = version < 0 ? 0 : requireNonNull(columns.get(version).value(row));
    try {
      TableName table = routes.map(own -> own.resolve(columns::get, row)).orElse(write.to.name());
      latest.merge(table, new Latest(rank, values, false), Latest::or);
    } catch (OutfallException e) {
      // The router rejects this row.
      Errors.requireBadRow(e);
    }
  }

  private List<@Nullable Object> keyOf(Batch batch, int row) {
    List<@Nullable Object> values = new ArrayList<>(key.length);
    for (int column : key) {
      values.add(comparable(batch.columns().get(column).value(row)));
    }
    return values;
  }

  /** Bytes are equal by their content, and -0.0 sorts among 0.0. */
  private static @Nullable Object comparable(@Nullable Object value) {
    if (value instanceof Double || value instanceof Float) {
      return ((Number) value).doubleValue() + 0.0;
    } else if (value instanceof List<?> list) {
      return list.stream().map(RepeatedKeys::comparable).toList();
    } else if (value instanceof Map<?, ?> struct) {
      return struct.values().stream().map(RepeatedKeys::comparable).toList();
    }
    return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
  }
}
