package dev.outfall.postgres.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.jdbc.source.CursorTable;
import dev.outfall.jdbc.source.CursorWindow;
import dev.outfall.postgres.catalog.PgTypes;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/** Reads the rows of one poll by COPY, with what the cursor's window needs of each. */
record CursorRows(TableReader.Rows rows, String cursor) implements CursorTable.Dialect {
  @Override
  public Resource resource() {
    return rows.resource();
  }

  @Override
  public CursorRows withOnly(Set<String> columns) {
    return new CursorRows(rows.withOnly(columns), cursor);
  }

  @Override
  public String literal(String value) {
    return CursorBound.literal(value);
  }

  @Override
  public void readNulls(String where, CursorWindow window, RowWriter out) {
    rows.copy("", where, out, message -> window.accept(0, null, true, 0));
  }

  @Override
  public void read(
      String where, String marked, List<String> hashed, CursorWindow window, RowWriter out) {
    String leading =
        "dense_rank() OVER (ORDER BY %1$s), %1$s::text, %2$s, %3$s, "
            .formatted(CursorTable.column(cursor), marked, hash(hashed));
    rows.copy(leading, where, out, fields -> accept(fields, window));
  }

  /**
   * Reads the rank, the cursor, whether it is past the last, and the hash, each after its length.
   */
  private static boolean accept(ByteBuffer fields, CursorWindow window) {
    fields.getInt();
    long rank = fields.getLong();
    byte[] value = new byte[fields.getInt()];
    fields.get(value).getInt();
    boolean pastLast = fields.get() != 0;
    fields.getInt();
    return window.accept(rank, new String(value, UTF_8), pastLast, fields.getLong());
  }

  /** Each value is spelled so that widening its column leaves the hash as it was. */
  private String hash(List<String> hashed) {
    Map<String, String> types = new HashMap<>();
    rows.columns().forEach(c -> types.put(c.name(), PgTypes.unmodified(c.type().base())));
    StringJoiner values =
        new StringJoiner(", ", "hashtextextended(ARRAY[", "]::text COLLATE \"C\", 0)");
    for (String name : hashed) {
      String value = CursorTable.column(name);
      values.add(
          switch (types.getOrDefault(name, "")) {
                case "numeric" -> "trim_scale(" + value + ")";
                case "real" -> value + "::float8";
                default -> value;
              }
              + "::text COLLATE \"C\"");
    }
    return values.toString();
  }
}
