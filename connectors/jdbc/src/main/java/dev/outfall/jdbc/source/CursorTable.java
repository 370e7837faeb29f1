package dev.outfall.jdbc.source;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Bound;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.Sql;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The rows of one table that a poll of a server reads, in the order of its cursor. SQL calls the
 * table {@code query}.
 *
 * @param upper the highest value past the stored position, if there is one
 * @param newRows how many lie past it
 */
public record CursorTable(
    CursorPoll poll,
    Optional<String> location,
    Optional<String> upper,
    long newRows,
    Dialect dialect,
    Optional<WritePolicy> policy)
    implements SourceTable {

  /** What differs between servers. */
  public interface Dialect {
    /** Returns the columns that it writes. */
    Resource resource();

    Dialect withOnly(Set<String> columns);

    /** Returns a value of the cursor as SQL. */
    String literal(String value);

    /** Writes all rows that a clause selects, and tells the window of each as one with NULL. */
    void readNulls(String where, CursorWindow window, RowWriter out);

    /**
     * Writes the rows that a clause selects and the window accepts.
     *
     * @param marked SQL that says whether a row passes the {@link CursorRange#mark}
     */
    void read(String where, String marked, List<String> hashed, CursorWindow window, RowWriter out);
  }

  public CursorTable(
      CursorPoll poll,
      Optional<String> location,
      Optional<String> upper,
      long newRows,
      Dialect dialect) {
    this(poll, location, upper, newRows, dialect, Optional.empty());
  }

  /** Returns a column as SQL. */
  public static String column(String name) {
    return "query." + Sql.quote(name);
  }

  @Override
  public Resource resource() {
    return dialect.resource();
  }

  @Override
  public OptionalLong estimatedRows() {
    return OptionalLong.of(poll.newAmong(newRows));
  }

  @Override
  public SourceTable narrowedTo(Set<String> columns, List<Bound> bounds) {
    CursorPoll fewer = poll.narrowedTo(columns);
    Set<String> kept =
        fewer.resource().fields().stream().map(Field::getName).collect(Collectors.toSet());
    return new CursorTable(fewer, location, upper, newRows, dialect.withOnly(kept), policy);
  }

  @Override
  public SourceTable writtenUnder(WritePolicy chosen) {
    return new CursorTable(poll, location, upper, newRows, dialect, Optional.of(chosen));
  }

  @Override
  public List<Part> split() {
    return List.of(new Part("", 0, this::read));
  }

  private void read(RowWriter out) {
    CursorWindow window = new CursorWindow(poll, policy.orElseThrow(), out);
    String cursor = column(poll.cursor());
    // Apart from the rest, since servers differ in where they sort NULL.
    if (poll.isFirst() && resource().fields().get(resource().indexOf(poll.cursor())).isNullable()) {
      dialect.readNulls(" WHERE " + cursor + " IS NULL", window, out);
    }
    CursorRange range = poll.range();
    Optional<String> ceiling = range.bounded() ? range.ceiling() : upper.or(poll::last);
    if (ceiling.isPresent()) {
      String where =
          " WHERE %1$s <= %2$s%3$s ORDER BY %1$s"
              .formatted(
                  cursor,
                  dialect.literal(ceiling.get()),
                  range
                      .floor()
                      .map(v -> " AND " + cursor + " >= " + dialect.literal(v))
                      .orElse(""));
      String marked =
          range.mark().map(v -> cursor + range.operator() + dialect.literal(v)).orElse("true");
      dialect.read(where, marked, poll.hashedColumns(policy.orElseThrow()), window, out);
    }
    window.finish();
  }
}
