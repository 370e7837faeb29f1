package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Diverged;
import dev.outfall.formats.ValueText;
import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import dev.outfall.sqlite.client.UniqueKey;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.sqlite.core.CoreStatement;

/**
 * Writes rows that lack some values, with those that are stored. They are set aside before the
 * batch changes anything, since a row's former key may be deleted or taken by another.
 */
final class KeptValues {
  private static final String KEPT = "temp._outfall_kept";

  private final Target target;
  private final Database database;
  private final UniqueKey key;
  private final List<Encoder> keyEncoders;
  private final List<Encoder> encoders;

  KeptValues(Target target, UniqueKey key, List<Encoder> keyEncoders, List<Encoder> encoders) {
    this.target = target;
    this.key = key;
    this.keyEncoders = keyEncoders;
    this.encoders = encoders;
    database = target.database();
  }

  /** Sets aside what the rows lack, and returns those rows by the columns that they lack. */
  Map<BitSet, List<Integer>> setAside(Batch batch) {
    Changes changes = batch.changes().filter(all -> all.unsent().isPresent()).orElse(null);
    Map<BitSet, List<Integer>> lacking = new LinkedHashMap<>();
    for (int row = 0; changes != null && row < batch.rowCount(); row++) {
      BitSet unsent = changes.unsentIn(row);
      if (!unsent.isEmpty()) {
        lacking.computeIfAbsent(unsent, unused -> new ArrayList<>()).add(row);
      }
    }
    if (changes != null && !lacking.isEmpty()) {
      database.execute(
          "CREATE TABLE IF NOT EXISTS "
              + KEPT
              + " (number, field, value, PRIMARY KEY (number, field))");
      database.execute("DELETE FROM " + KEPT);
      lacking.forEach(
          (unsent, rows) ->
              encoders.stream()
                  .filter(encoder -> unsent.get(encoder.index()))
                  .forEach(encoder -> setAside(batch, changes.before(), encoder, rows)));
    }
    return lacking;
  }

  /** Writes rows that lack the same columns, by a statement around one list of VALUES. */
  void write(Batch batch, BitSet unsent, List<Integer> rows, String head, String tail) {
    String values =
        encoders.stream()
            .map(
                encoder ->
                    unsent.get(encoder.index())
                        ? "(SELECT value FROM %s WHERE number = ? AND field = %s)"
                            .formatted(KEPT, encoder.index())
                        : "?")
            .collect(joining(", "));
    forEach(
        head + " VALUES (" + values + ")" + tail,
        batch,
        rows,
        row ->
            encoders.stream()
                .map(e -> unsent.get(e.index()) ? Long.valueOf(row) : e.encode(batch, row))
                .toArray(),
        row -> batch.badRow(row, Target.DROPPED));
  }

  private void setAside(Batch batch, List<Column> before, Encoder encoder, List<Integer> rows) {
    String sameKey =
        IntStream.range(0, key.columns().size())
            .mapToObj(i -> Sql.quote(key.columns().get(i)) + " = ?" + key.collate(i))
            .collect(joining(" AND "));
    IntFunction<Column> former =
        i -> before.isEmpty() ? batch.columns().get(keyEncoders.get(i).index()) : before.get(i);
    Supplier<IntStream> places = () -> IntStream.range(0, keyEncoders.size());
    forEach(
        "INSERT INTO %s SELECT ?, %s, %s FROM %s WHERE %s"
            .formatted(KEPT, encoder.index(), Sql.quote(encoder.name()), target.name(), sameKey),
        batch,
        rows,
        row ->
            Stream.concat(
                    Stream.of((long) row),
                    places
                        .get()
                        .mapToObj(i -> keyEncoders.get(i).encode(batch, former.apply(i), row)))
                .toArray(),
        row ->
            Diverged.noRowToKeep(
                places
                    .get()
                    .mapToObj(i -> ValueText.of(former.apply(i), row))
                    .collect(joining(",", "(", ")"))));
  }

  private void forEach(
      String sql,
      Batch batch,
      List<Integer> rows,
      IntFunction<Object[]> parameters,
      IntFunction<OutfallException> unchanged) {
    database.call(
        connection -> {
          try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int row : rows) {
              try {
                if (database
                        .driver()
                        .executeUpdate((CoreStatement) statement, parameters.apply(row))
                    != 1) {
                  throw unchanged.apply(row);
                }
              } catch (SQLException e) {
                throw batch.badRow(row, SqliteErrors.brokenConstraint(e));
              }
            }
          }
          return rows;
        });
    database.failIfAWaitTimedOut();
  }
}
