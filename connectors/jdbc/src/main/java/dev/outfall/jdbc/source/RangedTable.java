package dev.outfall.jdbc.source;

import dev.outfall.api.Resource;
import dev.outfall.api.source.Bound;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A table or a query that is read by one SELECT for each range of it.
 *
 * @param ranges finds each part's conditions, by its name
 * @param weight of all parts together
 * @param conditions those of all parts
 */
public record RangedTable(
    Selectable rows,
    Supplier<Map<String, List<String>>> ranges,
    long weight,
    OptionalLong estimatedRows,
    List<String> conditions)
    implements SourceTable {

  /** Rows that a database selects. */
  public interface Selectable {
    Resource resource();

    Optional<String> location();

    Selectable withOnly(Set<String> columns);

    /** See {@link SourceTable#conformTo}. */
    default Selectable conformTo(List<Field> destination) {
      return this;
    }

    /** Returns the bounds that the server tests as Outfall does, as SQL. */
    List<String> conditions(List<Bound> bounds);

    /** Takes a clause that begins with " WHERE", or nothing. */
    void read(String where, RowWriter out);
  }

  /** Makes a table of one part. */
  public static RangedTable whole(Selectable rows) {
    return new RangedTable(rows, () -> Map.of("", List.of()), 0, OptionalLong.empty(), List.of());
  }

  @Override
  public Resource resource() {
    return rows.resource();
  }

  @Override
  public Optional<String> location() {
    return rows.location();
  }

  @Override
  public List<Part> split() {
    Map<String, List<String>> found = ranges.get();
    List<Part> parts = new ArrayList<>();
    found.forEach(
        (name, own) -> {
          StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
          Stream.concat(own.stream(), conditions.stream()).forEach(where::add);
          parts.add(new Part(name, weight / found.size(), out -> rows.read(where.toString(), out)));
        });
    return parts;
  }

  @Override
  public SourceTable conformTo(List<Field> destination) {
    return new RangedTable(rows.conformTo(destination), ranges, weight, estimatedRows, conditions);
  }

  @Override
  public SourceTable narrowedTo(Set<String> columns, List<Bound> bounds) {
    return new RangedTable(
        rows.withOnly(columns), ranges, weight, estimatedRows, rows.conditions(bounds));
  }
}
