package dev.outfall.mysql.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.log.Transaction;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Turns the rows of the log's events into one table's changes. */
final class RowChanges {
  private final TableName table;
  private final ChangeWriter out;
  private final Transaction transaction;
  private final BinlogDecoder[] decoders;
  // By place in a row.
  private final Map<Integer, BinlogDecoder> former = new HashMap<>();
  // By field of the resource, its place in a row.
  private final int[] places;
  private final int[] deciding;
  // The fields that a delete carries.
  private final BitSet ofDelete = new BitSet();
  private final boolean keyless;
  private final int width;
  private final RowImage old;
  private final RowImage row;

  RowChanges(
      BinlogFeed.Attachment attached,
      Resource resource,
      List<MysqlColumn> columns,
      List<LoggedColumn> logged,
      ChangeWriter out,
      Transaction transaction) {
    this.out = out;
    this.transaction = transaction;
    table = resource.name();
    width = logged.size();
    old = new RowImage(logged);
    row = new RowImage(logged);
    Map<String, Integer> sent = new HashMap<>();
    logged.forEach(each -> sent.put(each.column().name(), sent.size()));
    places = columns.stream().mapToInt(column -> requireNonNull(sent.get(column.name()))).toArray();
    decoders = new BinlogDecoder[places.length];
    for (int i = 0; i < places.length; i++) {
      MysqlType type = logged.get(places[i]).column().type();
      Kind kind = columns.get(i).type().kind();
      Function<ColumnBuilder, BinlogDecoder> decoder =
          builder -> new BinlogDecoder(type, kind, attached.forms().writer(builder, type));
      int place = places[i];
      decoders[i] = decoder.apply(out.column(i));
      out.former(i).map(decoder).ifPresent(own -> former.put(place, own));
    }
    Capture.Needs needs = attached.needs(table, columns);
    // A row that changes its destination leaves one table and joins another.
    Stream.concat(resource.key().stream(), needs.routing().stream())
        .mapToInt(resource::indexOf)
        .filter(field -> field >= 0)
        .forEach(ofDelete::set);
    deciding = ofDelete.stream().map(field -> places[field]).toArray();
    keyless = resource.key().isEmpty();
    // Otherwise a value that the destination lacks would keep a row from being deleted.
    if (keyless || needs.wholeValues() || attached.capture().history()) {
      ofDelete.set(0, places.length);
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
        if (operation == Operation.UPDATE) {
          update(in);
        } else {
          row.read(in);
          write(operation, row);
        }
      }
    } catch (OutfallException e) {
      throw e.about(table);
    }
  }

  private void update(Packet in) {
    old.read(in);
    row.read(in);
    boolean moved = keyless;
    for (int column : deciding) {
      moved |= !row.keeps(old, column);
    }
    if (moved) {
      write(Operation.DELETE, old);
    }
    write(moved ? Operation.INSERT : Operation.UPDATE, row);
  }

  private void write(Operation operation, RowImage image) {
    transaction.beginChange(out, operation);
    for (int i = 0; i < places.length; i++) {
      if (operation != Operation.DELETE || ofDelete.get(i)) {
        image.copy(places[i], decoders[i]);
      } else {
        decoders[i].putNull();
      }
    }
    if (!former.isEmpty() && operation == Operation.UPDATE) {
      Logs.ifReadable(() -> former.forEach(old::copy));
    }
    out.end();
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
