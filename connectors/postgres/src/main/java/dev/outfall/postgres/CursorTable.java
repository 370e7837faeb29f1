package dev.outfall.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.CursorPoll;
import dev.outfall.jdbc.CursorRange;
import dev.outfall.jdbc.CursorWindow;
import dev.outfall.jdbc.Sql;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.function.Function;

/** The rows of one table that a poll reads, in the order of its cursor. */
record CursorTable(
    TableReader reader,
    TableReader.Rows rows,
    CursorBound bound,
    CursorPoll poll,
    Optional<WritePolicy> policy)
    implements SourceTable {

  @Override
  public Resource resource() {
    return rows.resource();
  }

  @Override
  public OptionalLong estimatedRows() {
    return OptionalLong.of(bound.rows());
  }

  @Override
  public Optional<String> location() {
    return rows.location();
  }

  @Override
  public SourceTable writtenUnder(WritePolicy chosen) {
    return new CursorTable(reader, rows, bound, poll, Optional.of(chosen));
  }

  @Override
  public List<Part> split() {
    return List.of(new Part("", 0, this::read));
  }

  private void read(RowWriter out) {
    CursorWindow window = new CursorWindow(poll, policy.orElseThrow(), out);
    String cursor = "query." + Sql.quote(poll.cursor());
    // Apart from the rest, since an index has its NULLs at the other end.
    if (poll.isFirst() && !bound.cursor().notNull()) {
      reader.copy(
          rows,
          "",
          " WHERE " + cursor + " IS NULL",
          out,
          message -> window.accept(0, null, true, 0));
    }
    CursorRange range = poll.range();
    Optional<String> upper =
        poll.goal().isPresent() ? range.ceiling() : bound.upper().or(poll::last);
    if (upper.isPresent()) {
      String leading =
          "dense_rank() OVER (ORDER BY %1$s), %1$s::text, %2$s, %3$s, "
              .formatted(
                  cursor,
                  range.mark().map(compared(cursor + range.operator())).orElse("true"),
                  hash());
      String where =
          " WHERE %s%s ORDER BY %s"
              .formatted(
                  compared(cursor + " <= ").apply(upper.get()),
                  range.floor().map(compared(" AND " + cursor + " >= ")).orElse(""),
                  cursor);
      reader.copy(rows, leading, where, out, fields -> accept(fields, window));
    }
    window.finish();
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
  private String hash() {
    Map<String, String> types = new HashMap<>();
    rows.columns().forEach(c -> types.put(c.name(), PgTypes.unmodified(c.type().base())));
    StringJoiner values =
        new StringJoiner(", ", "hashtextextended(ARRAY[", "]::text COLLATE \"C\", 0)");
    for (String name : poll.hashedColumns(policy.orElseThrow())) {
      String value = "query." + Sql.quote(name);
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

  private static Function<String, String> compared(String left) {
    return value -> left + CursorBound.literal(value);
  }
}
