package dev.outfall.postgres.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.jdbc.log.RowChanges;
import dev.outfall.jdbc.log.Transaction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Decodes the rows of one relation, whose order of columns can differ from its table's. */
final class TupleChanges extends RowChanges<Tuple> {
  // These are by field of the resource.
  private final TextDecoder[] decoders;
  private final Map<Integer, TextDecoder> former = new HashMap<>();
  private final int[] places;
  private final int[] required;
  private final int width;
  private final boolean identified;
  private final CapturedTable table;

  TupleChanges(
      CapturedTable table, CapturedTable.Bound bound, Layout layout, Transaction transaction) {
    super(table, bound.resource(), bound.writer(), transaction);
    this.table = table;
    List<Field> fields = resource.fields();
    List<String> sent = layout.columns().stream().map(Layout.Sent::name).toList();
    places = fields.stream().map(Field::getName).mapToInt(sent::indexOf).toArray();
    width = sent.size();
    decoders = new TextDecoder[fields.size()];
    Arrays.setAll(decoders, i -> new TextDecoder(out.column(i)));
    required = IntStream.range(0, fields.size()).filter(i -> !fields.get(i).isNullable()).toArray();
    identified =
        layout.whole()
            || (!resource.key().isEmpty()
                && IntStream.of(deciding)
                    .allMatch(i -> layout.columns().get(places[i]).inIdentity()));
  }

  boolean writesTo(ChangeWriter current) {
    return out.equals(current);
  }

  /** Returns a column that is NULL in a new row, though the catalog now says that it cannot be. */
  @Nullable String nullInRequired(Tuple row) {
    if (row.size() != width) {
      throw new OutfallException(ErrorCode.INTEGRITY, "a row of the log has an unexpected shape");
    }
    for (int field : required) {
      if (row.isNull(places[field])) {
        return resource.fields().get(field).getName();
      }
    }
    return null;
  }

  /** Comes before an update or a delete, which must say which row it is of. */
  TupleChanges identified() {
    if (!identified) {
      throw table.stale(
          "a change was logged under a replica identity that lacks its key, or a column that routes it");
    }
    return this;
  }

  @Override
  protected boolean keeps(Tuple row, Tuple old, int field) {
    return row.keeps(old, places[field]);
  }

  @Override
  protected void copy(Tuple row, @Nullable Tuple old, int field) {
    int place = places[field];
    if (place < 0) {
      decoders[field].putNull();
    } else if (!row.isUnchanged(place)) {
      row.copy(place, decoders[field]);
    } else if (old != null && !old.isNull(place) && !old.isUnchanged(place)) {
      old.copy(place, decoders[field]);
    } else {
      out.unsent(field);
    }
  }

  @Override
  protected void copyFormer(Tuple old, int field) {
    if (!old.isUnchanged(places[field])) {
      old.copy(
          places[field],
          former.computeIfAbsent(field, i -> new TextDecoder(out.former(i).orElseThrow())));
    }
  }
}
