package dev.outfall.postgres;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.FieldNote;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.jdbc.ColumnMatch;
import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Appends straight to an existing table, on the committer's connection, where staging would only
 * write each row twice.
 *
 * @param types of the columns, in the order of the resource's fields
 */
record DirectCopy(Relation table, List<Conversion> conversions, List<String> types) {
  // A trigger may skip rows, and a foreign key may point at rows that the run has only staged.
  private static final String PLAIN =
      """
      SELECT relkind = 'r' AND NOT relhasrules AND NOT relrowsecurity
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')
      FROM pg_class c WHERE oid = ?::regclass""";
  // COPY refuses what these would alter, but for the spaces that refuseCuts looks for.
  private static final Set<String> STRICT = Set.of("character", "character varying", "jsonb");

  /** Locks the table, if it can take the target's rows as they are. */
  static Optional<DirectCopy> begin(Destination destination, Target target) {
    if (!target.expected() || target.policy().mode() != WriteMode.APPEND) {
      return Optional.empty();
    }
    Optional<DirectCopy> direct = find(destination, target);
    if (direct.isEmpty()) {
      return direct;
    }
    destination.lock(target);
    // Asked again, now that it cannot change.
    direct = find(destination, target);
    direct.ifPresent(
        copy ->
            target
                .policy()
                .checkExistingRows(() -> destination.session().countRows(copy.table.ownRows())));
    return direct;
  }

  /** Refuses text that is too long for a varchar, which would drop trailing spaces in silence. */
  void refuseCuts(Batch batch) {
    for (int i = 0; i < conversions.size(); i++) {
      Relation.Attribute stored = conversions.get(i).column();
      int most = FieldNote.MAX_LENGTH.of(stored.field()).map(Integer::parseInt).orElse(0);
      Column column = batch.columns().get(i);
      for (int row = 0; most > 0 && row < column.size(); row++) {
        if (!column.isNull(row)
            && column.length(row) > most
            && column.getString(row).codePoints().count() > most) {
          throw batch.badRow(
              row,
              "column \"%s\" is too long for %s".formatted(stored.name(), stored.type().name()));
        }
      }
    }
  }

  /** Returns what follows COPY. */
  String sql() {
    return table.name()
        + " ("
        + Sql.list(conversions.stream().map(c -> c.column().name()).toList())
        + ")";
  }

  private static Optional<DirectCopy> find(Destination destination, Target target) {
    Relation table = destination.describe(List.of(target.sql())).get(target.sql());
    List<Field> fields = target.resource().fields();
    if (table == null || fields.isEmpty() || !destination.session().test(PLAIN, table.name())) {
      return Optional.empty();
    }
    List<String> names = ColumnMatch.toExisting(target.resource(), table.columnNames());
    List<Conversion> conversions = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      Relation.Attribute column = table.column(names.get(i)).orElseThrow();
      String type = column.type().base();
      Conversion conversion = Conversion.of(fields.get(i), PgTypes.natural(fields.get(i)), column);
      boolean safe = conversion.unchanged().isEmpty() || STRICT.contains(PgTypes.unmodified(type));
      if (column.generated() || !safe || !PgTypes.isBinary(fields.get(i), type)) {
        return Optional.empty();
      }
      conversions.add(conversion);
    }
    return Optional.of(
        new DirectCopy(
            table, conversions, conversions.stream().map(c -> c.column().type().base()).toList()));
  }
}
