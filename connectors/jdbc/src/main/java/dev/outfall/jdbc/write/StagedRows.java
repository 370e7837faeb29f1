package dev.outfall.jdbc.write;

import dev.outfall.api.Stored;
import dev.outfall.jdbc.sink.SinkColumn;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * One batch in a staging table, so that each step of its write is one statement. That table has the
 * target's written columns, then {@link #LINE} and {@link #GONE}. If values were not sent, it also
 * has a flag for each such column, and the key under which the row was stored.
 *
 * @param from the first line
 * @param to the line after the last
 * @param truncates whether a truncate came before these rows
 * @param unsent the places, in the batch, of the columns that have a flag
 */
public record StagedRows(
    String table,
    int from,
    int to,
    boolean truncates,
    boolean deletes,
    boolean writes,
    List<Integer> unsent) {
  /** The temporary table in which a run of one process stages each batch. */
  public static final String SCRATCH = "_outfall_rows_";

  public static final String LINE = "_outfall_line";

  /** It is 1 for a delete, else 0. */
  public static final String GONE = "_outfall_gone";

  public static String unsentFlag(int index) {
    return "_outfall_unsent_" + index;
  }

  public static String formerKey(Target.Pair<?> part) {
    return "_outfall_former_" + part.index();
  }

  /** Returns the columns that stage a batch, in order: each with a value's type, or a number's. */
  public static <C extends SinkColumn, T> Map<String, T> layout(
      BatchRows<C> rows, Function<C, T> type, T number) {
    Map<String, T> columns = new LinkedHashMap<>();
    rows.target.pairs().forEach(pair -> columns.put(pair.sql(), type.apply(pair.column())));
    columns.put(LINE, number);
    columns.put(GONE, number);
    rows.unsent.forEach(pair -> columns.put(unsentFlag(pair.index()), number));
    if (!rows.unsent.isEmpty()) {
      rows.target.key().forEach(pair -> columns.put(formerKey(pair), type.apply(pair.column())));
    }
    return columns;
  }

  /** Returns the condition on {@code s} for the deletes, or for the other lines, of a range. */
  public static String range(int from, int to, boolean gone) {
    return "s.%s >= %s AND s.%1$s < %s AND s.%s = %s".formatted(LINE, from, to, GONE, gone ? 1 : 0);
  }

  public void writeTo(DataOutputStream out) throws IOException {
    out.writeUTF(table);
    out.writeInt(from);
    out.writeInt(to);
    out.writeBoolean(truncates);
    out.writeBoolean(deletes);
    out.writeBoolean(writes);
    Stored.writeList(out, unsent, DataOutputStream::writeInt);
  }

  public static StagedRows readFrom(DataInputStream in) throws IOException {
    return new StagedRows(
        in.readUTF(),
        in.readInt(),
        in.readInt(),
        in.readBoolean(),
        in.readBoolean(),
        in.readBoolean(),
        Stored.readList(in, DataInputStream::readInt));
  }

  /** Returns the table as {@code s}. */
  public String aliased() {
    return table + " AS s";
  }
}
