package dev.outfall.flink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.ElementConverter;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.RowWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Converts the rows of a changelog. */
final class RowDataConverter implements ElementConverter<RowData> {
  private static final long serialVersionUID = 1L;

  private final String table;
  private final RowType type;
  private final String[] key;
  private final WriteMode mode;
  private final boolean versionedQuery;
  private transient FlinkColumn @Nullable [] columns;

  RowDataConverter(
      String table, RowType type, List<String> key, WriteMode mode, boolean versionedQuery) {
    this.table = table;
    this.type = type;
    this.key = key.toArray(String[]::new);
    this.mode = mode;
    this.versionedQuery = versionedQuery;
  }

  @Override
  public Resource resource() {
    return new Resource(
        TableName.of(table), Stream.of(columns()).map(FlinkColumn::field).toList(), List.of(key));
  }

  @Override
  public void convert(RowData row, ElementContext context, RowWriter out) {
    RowKind kind = row.getRowKind();
    if (kind == RowKind.UPDATE_BEFORE && mode == WriteMode.UPSERT) {
      return;
    } else if (kind == RowKind.DELETE && mode == WriteMode.MERGE && versionedQuery) {
      // After a late row, that version is below the stored one, and the delete would be lost.
      throw new OutfallException(
              ErrorCode.USAGE,
              "the query deletes a row, and Flink SQL gives a delete the version of the key's last row, not one of its own")
          .hint(
              "To follow the changelog, leave out version-column. To follow the versions, send only"
                  + " inserts, and mark the deletes with deleted-column.");
    }
    // The row before an update is deleted, since the update may change its key or its table.
    out.begin(
        switch (kind) {
          case INSERT -> Operation.INSERT;
          case UPDATE_AFTER -> Operation.UPDATE;
          case UPDATE_BEFORE, DELETE -> Operation.DELETE;
        });
    FlinkColumn[] all = columns();
    try {
      if (kind != RowKind.INSERT && !mode.needsKey()) {
        throw new OutfallException(
                ErrorCode.BAD_ROW,
                "a row is of the kind " + kind + ", which " + mode + " cannot do")
            .hint("Set the option key, so that changes are merged.");
      }
      for (int i = 0; i < all.length; i++) {
        if (row.isNullAt(i)) {
          out.column(i).putNull();
        } else {
          all[i].copier().accept(row, out.column(i));
        }
      }
    } catch (OutfallException e) {
      out.reject(Stream.of(all).map(column -> column.reader().apply(row)).toList(), e);
      return;
    }
    out.end();
  }

  @Override
  public Optional<ToIntFunction<RowData>> keyHash() {
    List<FlinkColumn> ofKey =
        Stream.of(key).map(name -> columns()[resource().indexOf(name)]).toList();
    return ofKey.isEmpty()
        ? Optional.empty()
        : Optional.of(
            row -> {
              int hash = 0;
              for (FlinkColumn column : ofKey) {
                Object value = column.reader().apply(row);
                // A list would hash the bytes within it by their identity.
                value = value instanceof List || value instanceof Map ? PlainJson.of(value) : value;
                hash =
                    31 * hash
                        + (value instanceof byte[] bytes
                            ? Arrays.hashCode(bytes)
                            : Objects.hashCode(value));
              }
              return hash;
            });
  }

  private FlinkColumn[] columns() {
    if (columns == null) {
      columns =
          IntStream.range(0, type.getFieldCount())
              .mapToObj(i -> FlinkColumn.of(type.getFields().get(i), i))
              .toArray(FlinkColumn[]::new);
    }
    return columns;
  }
}
