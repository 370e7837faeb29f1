package dev.outfall.mysql.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.jdbc.Causes;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.Target.Pair;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A batch as lines for LOAD DATA. A row that holds a value which would not arrive is rejected, and
 * has no line.
 */
final class Lines {
  final BatchRows<Attribute> rows;

  /** Whether the lines have the further fields of {@link StagedRows}. */
  final boolean extended;

  private final EncodedBuffer buffer = new EncodedBuffer();
  private final List<Pair<Attribute>> pairs;
  private final CellWriter[] writers;
  private final List<Column> columns;
  private final int[] starts;
  private final int offset;

  /** Takes the number of the first row's line in the table that stages it. */
  Lines(BatchRows<Attribute> rows, CellWriters cells, boolean extended, int offset) {
    this.rows = rows;
    this.extended = extended;
    this.offset = offset;
    Batch batch = rows.batch;
    pairs = rows.target.pairs();
    writers =
        pairs.stream()
            .map(pair -> cells.of(batch.resource().name(), pair))
            .toArray(CellWriter[]::new);
    columns = batch.columns();
    starts = new int[batch.rowCount() + 1];
    buffer.claim((int) Math.min(batch.bytes() + 4L * starts.length, 1 << 28));
    buffer.clear();
    for (int row = 0; row < batch.rowCount(); row++) {
      try {
        if (rows.isLive(row)) {
          encode(row);
          buffer.endRow();
        }
      } catch (Unfit unfit) {
        buffer.cutTo(starts[row]);
        rows.reject(row, String.valueOf(unfit.getMessage()));
      }
      starts[row + 1] = buffer.size();
    }
    buffer.seal();
  }

  /**
   * Returns where a row's line begins among the bytes, or for the count of rows, where they end.
   */
  int start(int row) {
    return starts[row];
  }

  /** Returns how many lines a range of rows has. */
  int count(int from, int to) {
    return (int) IntStream.range(from, to).filter(row -> starts[row + 1] > starts[row]).count();
  }

  int bytes() {
    return buffer.size();
  }

  /** Returns where the fields go: in a table that stages them, or in the target itself. */
  List<WriteSession.Slot> slots(boolean staging) {
    List<WriteSession.Slot> slots = new ArrayList<>();
    StagedRows.layout(rows, column -> CellWriter.isHex(column.type()), false)
        .forEach(
            (name, hex) ->
                slots.add(
                    staging || slots.size() < pairs.size()
                        ? new WriteSession.Slot(name, hex)
                        : WriteSession.Slot.SKIPPED));
    return extended ? slots : slots.subList(0, pairs.size());
  }

  /** Checks the bytes against their CRC, and hands them over. */
  void send(Consumer<byte[]> transport) {
    buffer.sendTo((bytes, from, length) -> transport.accept(bytes));
  }

  /** Leaves out the rows that have been rejected so far. */
  Receipt receipt() {
    return rows.receipt(buffer.size()).withEncodedCrc(buffer.crc());
  }

  private void encode(int row) {
    for (int i = 0; i < writers.length; i++) {
      Pair<Attribute> pair = pairs.get(i);
      if (extended && rows.lacks(pair, row)) {
        putNull();
      } else {
        put(i, columns.get(pair.index()), row);
      }
    }
    if (extended) {
      buffer.put(Integer.toString(offset + row));
      buffer.putByte('\t');
      putFlag(rows.deletes(row));
      rows.unsent.forEach(pair -> putFlag(rows.lacks(pair, row)));
      List<Pair<Attribute>> key = rows.target.key();
      for (int i = 0; !rows.unsent.isEmpty() && i < key.size(); i++) {
        put(pairs.indexOf(key.get(i)), rows.formerKey(i, row), row);
      }
    }
    buffer.array()[buffer.size() - 1] = '\n';
  }

  private void put(int place, Column column, int row) {
    try {
      if (!column.hasNulls() || !column.isNull(row)) {
        writers[place].write(column, row, buffer);
        buffer.putByte('\t');
      } else if (pairs.get(place).column().nullable() && !pairs.get(place).column().counts()) {
        putNull();
      } else {
        throw new Unfit("is NULL, which it does not take there");
      }
    } catch (Unfit unfit) {
      Attribute stored = pairs.get(place).column();
      throw new Unfit(
          "column \"%s\" (%s) %s"
              .formatted(stored.name(), Causes.shorten(stored.type().bare()), unfit.getMessage()));
    }
  }

  private void putNull() {
    buffer.putShort('\\' << 8 | 'N');
    buffer.putByte('\t');
  }

  private void putFlag(boolean set) {
    buffer.putShort((set ? '1' : '0') << 8 | '\t');
  }
}
