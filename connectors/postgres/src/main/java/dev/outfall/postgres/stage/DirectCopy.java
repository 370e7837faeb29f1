package dev.outfall.postgres.stage;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Appends straight to an existing table, on the committer's connection, where staging would only
 * write each row twice.
 *
 * @param types of the columns, in the order of the resource's fields
 */
public record DirectCopy(Relation table, List<Conversion> conversions, List<String> types) {
  // A trigger may skip rows, and a foreign key may point at rows that the run has only staged.
  private static final String PLAIN =
      """
      SELECT relkind = 'r' AND NOT relhasrules AND NOT relrowsecurity
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND (tgdeferrable OR NOT tgisinternal))
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')
      FROM pg_class c WHERE oid = ?::regclass""";
  // COPY refuses what these would alter, but for the spaces that Copier looks for.
  private static final Set<String> STRICT = Set.of("character", "character varying", "jsonb");

  /** Locks the table, if it can take the target's rows as they are. */
  public static Optional<DirectCopy> begin(Destination destination, Target target) {
    if (!target.expected() || target.policy().mode() != WriteMode.APPEND) {
      return Optional.empty();
    }
    Optional<DirectCopy> direct =
        find(destination, target, destination.existing(target.sql()).orElse(null));
    if (direct.isEmpty()) {
      return direct;
    }
    destination.lock(target);
    // Asked again, now that it cannot change.
    direct =
        find(destination, target, destination.describe(List.of(target.sql())).get(target.sql()));
    direct.ifPresent(
        copy ->
            target
                .policy()
                .checkExistingRows(() -> destination.session().countRows(copy.table.ownRows())));
    return direct;
  }

  /** Returns types to stage in: the table's own where COPY checks all that a conversion would. */
  public static List<String> stagingTypes(Target target, Optional<Relation> table) {
    Set<String> needed =
        target.needed().fields().stream().map(Field::getName).collect(Collectors.toSet());
    return target.resource().fields().stream()
        .map(
            field ->
                table
                    .filter(unused -> needed.contains(field.getName()))
                    .flatMap(found -> found.column(field.getName()))
                    .filter(column -> takes(field, column))
                    .map(column -> column.type().base())
                    .orElseGet(() -> PgTypes.natural(field)))
        .toList();
  }

  private static boolean takes(Field field, Relation.Attribute column) {
    String type = column.type().base();
    boolean safe =
        Conversion.of(field, PgTypes.natural(field), column).unchanged().isEmpty()
            || STRICT.contains(PgTypes.unmodified(type));
    return safe && !column.generated() && PgTypes.isBinary(field, type);
  }

  /** Returns what follows COPY. */
  public String sql() {
    return table.name()
        + " ("
        + Sql.list(conversions.stream().map(c -> c.column().name()).toList())
        + ")";
  }

  private static Optional<DirectCopy> find(
      Destination destination, Target target, @Nullable Relation table) {
    List<Field> fields = target.resource().fields();
    if (table == null || fields.isEmpty() || !destination.session().test(PLAIN, table.name())) {
      return Optional.empty();
    }
    List<String> names = ColumnMatch.toExisting(target.resource(), table.columnNames());
    List<Conversion> conversions = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      Relation.Attribute column = table.column(names.get(i)).orElseThrow();
      if (!takes(fields.get(i), column)) {
        return Optional.empty();
      }
      conversions.add(Conversion.of(fields.get(i), PgTypes.natural(fields.get(i)), column));
    }
    return Optional.of(
        new DirectCopy(
            table, conversions, conversions.stream().map(c -> c.column().type().base()).toList()));
  }
}
