package dev.outfall.mysql.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.log.RowChanges;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decodes the rows of the log's events for one table. */
final class ImageChanges extends RowChanges<RowImage> {
  // These are by field of the resource.
  private final BinlogDecoder[] decoders;
  private final Map<Integer, BinlogDecoder> former = new HashMap<>();
  private final int[] places;
  private final int width;
  private final RowImage before;
  private final RowImage after;

  ImageChanges(
      CapturedTable table, Resource resource, List<LoggedColumn> logged, ChangeWriter out) {
    super(table, resource, out, table.origin.transaction());
    width = logged.size();
    before = new RowImage(logged);
    after = new RowImage(logged);
    List<String> sent = logged.stream().map(each -> each.column().name()).toList();
    places = table.columns().stream().map(MysqlColumn::name).mapToInt(sent::indexOf).toArray();
    decoders = new BinlogDecoder[places.length];
    for (int i = 0; i < places.length; i++) {
      MysqlType type = logged.get(places[i]).column().type();
      Kind kind = table.columns().get(i).type().kind();
      Function<ColumnBuilder, BinlogDecoder> decoder =
          builder -> new BinlogDecoder(type, kind, table.origin.forms().writer(builder, type));
      int field = i;
      decoders[i] = decoder.apply(out.column(i));
      out.former(i).map(decoder).ifPresent(own -> former.put(field, own));
    }
  }

  /** Takes an event from its count of columns on. */
  void accept(Operation operation, Packet in) {
    try {
      boolean whole = in.packed() == width && isWhole(in);
      if (!whole || (operation == Operation.UPDATE && !isWhole(in))) {
        throw Logs.broken("a change was logged while binlog_row_image was not FULL");
      }
      while (in.hasMore()) {
        switch (operation) {
          case UPDATE -> update(before.read(in), after.read(in));
          case DELETE -> delete(before.read(in));
          default -> insert(after.read(in));
        }
      }
    } catch (OutfallException e) {
      throw e.about(resource.name());
    }
  }

  @Override
  protected boolean keeps(RowImage row, RowImage old, int field) {
    return row.keeps(old, places[field]);
  }

  @Override
  protected void copy(RowImage row, @Nullable RowImage old, int field) {
    row.copy(places[field], decoders[field]);
  }

  @Override
  protected void copyFormer(RowImage old, int field) {
    old.copy(places[field], requireNonNull(former.get(field)));
  }

  /** Passes the bitmap of the columns that each row has. */
  private boolean isWhole(Packet in) {
    int bitmap = in.slice((width + 7) / 8).at;
    boolean whole = true;
    for (int i = 0; i < width; i++) {
      whole &= in.bit(bitmap, i);
    }
    return whole;
  }
}
