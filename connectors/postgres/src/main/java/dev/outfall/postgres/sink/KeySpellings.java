package dev.outfall.postgres.sink;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.postgres.apply.Fill;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.stage.Conversion;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.KeyedRows;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Refuses two spellings of one key, such as a and A in citext, where neither row is the later. A
 * cluster takes them for two keys, and so keeps no order between them.
 */
final class KeySpellings {
  private static final String UNORDERED = "any";

  /** A part's name. Its ending says among which rows its own are in order. */
  static final Pattern NAME =
      Pattern.compile(PartNote.PREFIX + "[0-9a-f]{32}(_[0-9]+|_" + UNORDERED + ")?");

  private static final Pattern PLAIN_TEXT = Pattern.compile("text|character varying.*");
  private static final String CLASH =
      """
      SELECT min(spelling), max(spelling), string_agg(DISTINCT part, ', ') FROM %s AS staged (%s)
      GROUP BY %s HAVING min(spelling) <> max(spelling) AND NOT bool_and(gone)
        AND (min(writer) <> max(writer) OR min(writer) = '_%s') LIMIT 1""";

  private KeySpellings() {}

  static String newPartName(SinkContext writer) {
    return PartNote.newName() + "_" + (writer.rowsAreOrdered() ? writer.index() : UNORDERED);
  }

  /** Returns the types for a part in which each key is still spelled as it came. */
  static List<String> keptIn(Target target, List<String> types) {
    List<String> kept = new ArrayList<>(types);
    for (String column : textsOfKey(target)) {
      int index = target.resource().indexOf(column);
      kept.set(index, target.naturalTypes().get(index));
    }
    return kept;
  }

  /** Takes the parts that one statement will apply to a table. */
  static void check(Destination destination, List<Load> parts) {
    Target target = parts.get(0).target();
    List<Load> staged = parts.stream().filter(part -> !part.stage().tables().isEmpty()).toList();
    List<String> texts = textsOfKey(target);
    if (staged.isEmpty() || texts.isEmpty()) {
      return;
    }
    Relation table = destination.describe(List.of(target.sql())).get(target.sql());
    if (table == null) {
      return;
    }
    List<String> deciding = new ArrayList<>();
    boolean exact = true;
    for (Conversion each : Fill.of(staged.get(0), table).conversions()) {
      String column = each.column().name();
      if (target.resource().key().contains(each.source())) {
        deciding.add(table.equality().collated(column, each.value()));
      }
      if (texts.contains(each.source())) {
        exact &=
            PLAIN_TEXT.matcher(each.column().type().base()).matches()
                && !table.equality().collations().containsKey(column);
      }
    }
    // Between different versions, the order does not matter.
    target.policy().versionColumn().map(PgNames::truncate).map(Sql::quote).ifPresent(deciding::add);
    if (!exact) {
      List<String> names = IntStream.range(0, deciding.size()).mapToObj(i -> "d" + i).toList();
      String rows = Gathering.union(staged.stream().map(part -> rows(part, deciding)).toList());
      String list = String.join(", ", names);
      destination
          .session()
          .query(
              CLASH.formatted(rows, list, list, UNORDERED),
              row -> refusal(row.getString(1), row.getString(2), row.getString(3)))
          .forEach(
              refusal -> {
                throw refusal.about(target.resource().name());
              });
    }
  }

  /** Returns none where the order of a key's rows does not matter. */
  private static List<String> textsOfKey(Target target) {
    if (!target.policy().mode().laterRowWins()) {
      return List.of();
    }
    Resource rows = target.resource();
    return rows.fields().stream()
        .filter(field -> Set.of(ColumnType.TEXT, ColumnType.JSON).contains(ColumnType.of(field)))
        .map(Field::getName)
        .filter(rows.key()::contains)
        .toList();
  }

  /** A part whose name has no ending may be any writer's, so it counts as a writer of its own. */
  private static String writerOf(Stage.Table part) {
    Matcher name = NAME.matcher(part.name());
    return name.matches() && name.group(1) != null ? name.group(1) : part.name();
  }

  private static String rows(Load part, List<String> deciding) {
    Stage.Table table = part.stage().table();
    List<String> types = part.stage().types();
    // Keys that were staged in the table's type have lost their spelling, so parts may differ.
    String origin = keptIn(part.target(), types).equals(types) ? "" : " in " + table.sql();
    return """
    SELECT %s, (ROW(%s)::text || %s) COLLATE "C" AS spelling, %s AS writer, %s AS part, %s AS gone
    FROM %s WHERE %6$s IS NOT NULL"""
        .formatted(
            String.join(", ", deciding),
            Sql.list(part.target().resource().key()),
            Sql.literal(origin),
            Sql.literal(writerOf(table)),
            Sql.literal(table.sql()),
            KeyedRows.GONE,
            table.sql());
  }

  private static OutfallException refusal(String one, String other, String parts) {
    return new OutfallException(
            ErrorCode.CONFLICT,
            "%s and %s are one key to the table but two to the job, so neither of their rows is the later"
                .formatted(one, other))
        .hint(
            "Give each key one spelling in the job, set version-column to a column that tells the later, or on Flink use one writer."
                + " If a Flink checkpoint holds this commit, also delete the rows that should lose from "
                + parts
                + ".");
  }
}
