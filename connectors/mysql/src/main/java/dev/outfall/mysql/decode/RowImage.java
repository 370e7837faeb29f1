package dev.outfall.mysql.decode;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.mysql.client.Packet;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Where the values of one row lie in an event of the log. An instance serves row after row. */
public final class RowImage {
  private final LoggedColumn[] columns;
  private final int[] starts;
  private final int[] ends;
  private byte[] event = {};

  public RowImage(List<LoggedColumn> columns) {
    this.columns = columns.toArray(LoggedColumn[]::new);
    starts = new int[columns.size()];
    ends = new int[columns.size()];
  }

  /** Passes the head of an event, and says whether each of its rows has all columns. */
  public boolean areWhole(Operation operation, Packet in) {
    boolean whole = in.packed() == columns.length;
    for (int left = operation == Operation.UPDATE ? 2 : 1; whole && left > 0; left--) {
      int bitmap = in.slice((columns.length + 7) / 8).at;
      for (int i = 0; i < columns.length; i++) {
        whole &= in.bit(bitmap, i);
      }
    }
    return whole;
  }

  /** Reads a row, and leaves the packet after it. */
  public RowImage read(Packet in) {
    event = in.bytes;
    int nulls = in.slice((columns.length + 7) / 8).at;
    for (int i = 0; i < columns.length; i++) {
      if (in.bit(nulls, i)) {
        starts[i] = -1;
      } else {
        int width = columns[i].width();
        int length = columns[i].prefixed() ? (int) in.unsigned(width) : width;
        starts[i] = in.at;
        ends[i] = in.skip(length).at;
      }
    }
    if (in.at > in.end) {
      throw new OutfallException(ErrorCode.INTEGRITY, "a row of the log has an unexpected shape");
    }
    return this;
  }

  /** Whether this new row's value is the old row's. */
  public boolean keeps(RowImage old, int column) {
    return (starts[column] < 0 || old.starts[column] < 0)
        ? starts[column] == old.starts[column]
        : Arrays.equals(
            event, starts[column], ends[column], old.event, old.starts[column], old.ends[column]);
  }

  public void copy(int column, BinlogDecoder decoder) {
    if (starts[column] < 0) {
      decoder.putNull();
    } else {
      decoder.put(new Packet(event, starts[column], ends[column]));
    }
  }

  public String hex(int column) {
    return "\\x" + HexFormat.of().formatHex(event, starts[column], ends[column]);
  }

  public boolean isNull(int column) {
    return starts[column] < 0;
  }

  /** Reads a column of integers. An unsigned one past 2^63 comes out negative. */
  public long integer(int column) {
    Packet in = new Packet(event, starts[column], ends[column]);
    int length = ends[column] - starts[column];
    return columns[column].column().type().unsigned() ? in.unsigned(length) : in.signed(length);
  }
}
