package dev.outfall.mysql.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.jdbc.Causes;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;

/**
 * A batch as lines for LOAD DATA, without the rows that hold a value that would not arrive.
 *
 * <p>After the target's columns, a line that is bound for the scratch table has its own number,
 * whether it is a delete, a flag for each column that some row did not send, and if there are such
 * columns, the key under which the row was stored.
 */
final class Lines {
  final Batch batch;
  final Target target;

  /** Whether the lines have the fields that only the scratch table takes. */
  final boolean extended;

  final boolean truncates;
  final List<Target.Pair> unsent;

  /** The lines that are deletes. */
  final BitSet gone = new BitSet();

  private final EncodedBuffer buffer = new EncodedBuffer();
  private final Target.Pair[] pairs;
  private final List<Column> columns;
  private final int[] rows;
  private final int[] starts;
  private final int[] valuesEnds;
  private final Optional<SinkContext> tolerant;
  private int count;
  private int rejected;

  /** Takes the context that accepts bad rows. Without one, the first is thrown. */
  Lines(Batch batch, Target target, boolean extended, Optional<SinkContext> tolerant) {
    this.batch = batch;
    this.target = target;
    this.extended = extended;
    this.tolerant = tolerant;
    pairs = target.pairs.toArray(Target.Pair[]::new);
    columns = batch.columns();
    rows = new int[batch.rowCount()];
    starts = new int[batch.rowCount() + 1];
    valuesEnds = new int[batch.rowCount()];
    boolean merges = target.policy.mode() == WriteMode.MERGE;
    truncates = merges && rows.length > 0 && batch.operation(0) == Operation.TRUNCATE;
    Changes changes = batch.changes().filter(c -> merges && c.unsent().isPresent()).orElse(null);
    BitSet none = new BitSet();
    BitSet ever = new BitSet();
    for (int row = 0; changes != null && row < rows.length; row++) {
      ever.or(changes.unsentIn(row));
    }
    unsent = target.pairs.stream().filter(pair -> ever.get(pair.field())).toList();
    buffer.claim((int) Math.min(batch.bytes() + 4L * rows.length, 1 << 28));
    buffer.clear();
    for (int row = truncates ? 1 : 0; row < rows.length; row++) {
      boolean deletes = target.policy.deletes(batch, row);
      try {
        encode(row, deletes, changes == null || deletes ? none : changes.unsentIn(row));
        gone.set(count, deletes);
        rows[count++] = row;
        starts[count] = buffer.size();
        buffer.endRow();
      } catch (Unfit unfit) {
        buffer.cutTo(starts[count]);
        rejectRow(row, String.valueOf(unfit.getMessage()));
      }
    }
    buffer.seal();
  }

  int count() {
    return count;
  }

  /** Returns where a line begins among the bytes, or for {@link #count}, where they end. */
  int start(int line) {
    return starts[line];
  }

  /** Returns the part of a line that holds the target's columns. */
  ByteBuffer values(int line) {
    return ByteBuffer.wrap(buffer.array(), starts[line], valuesEnds[line] - starts[line]);
  }

  int row(int line) {
    return rows[line];
  }

  /** Checks the bytes against their CRC, and hands them over. */
  void send(Consumer<byte[]> transport) {
    buffer.sendTo((bytes, from, length) -> transport.accept(bytes));
  }

  /** Gives up on a line, which fails the run unless that tolerates bad rows. */
  void reject(int line, String reason) {
    rejectRow(rows[line], reason);
  }

  /** Leaves out the rows that have been rejected so far. */
  Receipt receipt() {
    return new Receipt(
        batch.rowCount() - rejected, buffer.size(), batch.checksum(), OptionalInt.of(buffer.crc()));
  }

  private void rejectRow(int row, String reason) {
    tolerant.orElseThrow(() -> batch.badRow(row, reason)).reject(batch, row, reason);
    rejected++;
  }

  private void encode(int row, boolean deletes, BitSet lacking) {
    for (Target.Pair pair : pairs) {
      if ((deletes && !pair.decides()) || lacking.get(pair.field())) {
        putNull();
      } else {
        put(pair, columns.get(pair.field()), row);
      }
    }
    valuesEnds[count] = buffer.size();
    if (extended) {
      buffer.put(Integer.toString(count));
      buffer.putByte('\t');
      putFlag(deletes);
      unsent.forEach(pair -> putFlag(lacking.get(pair.field())));
      for (int i = 0; !unsent.isEmpty() && i < target.key.size(); i++) {
        put(target.key.get(i), formerKey(i, row), row);
      }
    }
    if (buffer.size() == starts[count]) {
      throw new OutfallException(ErrorCode.UNSUPPORTED, "all its columns are generated there");
    }
    buffer.array()[buffer.size() - 1] = '\n';
  }

  /** Returns the column that holds a part of the key under which a row was stored. */
  Column formerKey(int part, int row) {
    List<Column> before = batch.changes().map(Changes::before).orElse(List.of());
    return before.isEmpty() || before.get(part).isNull(row)
        ? columns.get(target.key.get(part).field())
        : before.get(part);
  }

  private void put(Target.Pair pair, Column column, int row) {
    try {
      if (!column.hasNulls() || !column.isNull(row)) {
        pair.writer().write(column, row, buffer);
        buffer.putByte('\t');
      } else if (pair.column().nullable() && !pair.column().counts()) {
        putNull();
      } else {
        throw new Unfit("is NULL, which it does not take there");
      }
    } catch (Unfit unfit) {
      throw new Unfit(
          "column \"%s\" (%s) %s"
              .formatted(
                  pair.column().name(),
                  Causes.shorten(pair.column().type().bare()),
                  unfit.getMessage()));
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
