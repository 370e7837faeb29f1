package dev.outfall.mysql.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.client.Wire;
import java.util.List;
import java.util.stream.Stream;

/** The rows of one SELECT, in the binary protocol, which neither rounds floats nor prints them. */
final class Result {
  private static final int PREPARE = 0x16;
  private static final int EXECUTE = 0x17;
  private static final int CLOSE = 0x19;
  // In a row, the bitmap of NULLs follows one byte and leaves two bits unused.
  private static final int NULLS = 1;
  private static final int UNUSED_BITS = 2;

  private final Wire wire;
  private final Charsets charsets;
  private final int statement;
  private List<ResultColumn> columns;
  private int[] widths = {};
  private int[] starts = {};
  private int[] lengths = {};
  private byte[] row = {};

  /** Prepares it, which tells its columns. Then either {@link #run} it or {@link #close} it. */
  Result(Wire wire, Charsets charsets, String sql) {
    this.wire = wire;
    this.charsets = charsets;
    wire.send(PREPARE, MysqlSession.withEscapes(sql).getBytes(UTF_8));
    Packet answer = new Packet(wire.next()).skip(1);
    statement = (int) answer.unsigned(4);
    int count = (int) answer.unsigned(2);
    int parameters = (int) answer.unsigned(2);
    readColumns(parameters);
    columns = readColumns(count);
    if (parameters > 0 || count == 0) {
      close();
      throw new OutfallException(ErrorCode.USAGE, "the query has a parameter, or yields no rows")
          .hint("Give one SELECT.");
    }
  }

  List<ResultColumn> columns() {
    return columns;
  }

  Result run() {
    wire.send(EXECUTE, Wire.buffer(9).putInt(statement).put((byte) 0).putInt(1));
    Packet answer = new Packet(wire.next());
    int count = answer.packed();
    if (!wire.context.canSkipMeta() || answer.next() != 0) {
      columns = readColumns(count);
    } else if (!wire.context.isEofDeprecated()) {
      wire.next();
    }
    widths = columns.stream().mapToInt(ResultColumn::width).toArray();
    starts = new int[count];
    lengths = new int[count];
    return this;
  }

  /** Moves to the next row, and closes the result after the last. */
  boolean next() {
    row = wire.next();
    if (row[0] != 0) {
      close();
      return false;
    }
    Packet in = new Packet(row).skip(NULLS + (widths.length + UNUSED_BITS + 7) / 8);
    for (int i = 0; i < widths.length; i++) {
      if (in.bit(NULLS, i + UNUSED_BITS)) {
        lengths[i] = -1;
      } else {
        lengths[i] = widths[i] > 0 ? widths[i] : in.packed();
        starts[i] = in.at;
        in.at += lengths[i];
      }
    }
    if (in.at != row.length) {
      throw new OutfallException(ErrorCode.INTEGRITY, "a row has an unexpected shape");
    }
    return true;
  }

  byte[] row() {
    return row;
  }

  int start(int column) {
    return starts[column];
  }

  /** Returns -1 for NULL. */
  int length(int column) {
    return lengths[column];
  }

  Packet value(int column) {
    return new Packet(row, starts[column], starts[column] + lengths[column]);
  }

  void close() {
    wire.send(CLOSE, Wire.buffer(4).putInt(statement));
  }

  private List<ResultColumn> readColumns(int count) {
    List<byte[]> packets = Stream.generate(wire::next).limit(count).toList();
    if (count > 0 && !wire.context.isEofDeprecated()) {
      wire.next();
    }
    return packets.stream().map(packet -> ResultColumn.read(packet, charsets)).toList();
  }
}
