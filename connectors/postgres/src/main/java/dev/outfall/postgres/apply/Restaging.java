package dev.outfall.postgres.apply;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.KeyedRows;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * Moves a table's staged rows into a stage of its new columns or its new mode. A table that keys
 * tie to others cannot take them early: the rest of their transaction is still to come, and a
 * delete would cascade to rows that it is about to point elsewhere.
 */
public final class Restaging {
  // Foreign keys have triggers on both sides, and so has whatever can be deferred.
  private static final String TIED =
      """
      SELECT true FROM pg_trigger WHERE (tgisinternal OR tgdeferrable)
        AND tgrelid IN (SELECT to_regclass(?) UNION SELECT relid FROM pg_partition_tree(to_regclass(?)))""";

  private final Destination destination;
  private final PgSession session;
  private final Load old;
  private final Target next;
  private final Map<String, String> filled;

  public Restaging(Destination destination, Load old, Target next) {
    this.destination = destination;
    this.old = old;
    this.next = next;
    session = destination.session();
    filled = AlterTable.literals(session, next);
  }

  public static boolean isTied(PgSession session, Target target) {
    return target.expected() && session.test(TIED, target.sql(), target.sql());
  }

  /** Whether staged rows mean the same under the next policy. */
  public static boolean canMove(Load old, WritePolicy next) {
    return old.direct().isEmpty()
        && (old.target().keyed()
            ? old.target().policy().withoutOnlyIfEmpty().equals(next.withoutOnlyIfEmpty())
            : next.mode() != WriteMode.REPLACE
                && next.mode() != WriteMode.DELETE
                && !next.softDelete());
  }

  /** Returns the load that goes on, with the earlier rows in it. */
  public Load move(Function<Target, Stage> stages) {
    Target target = carrying();
    Load load = Load.empty(target, stages.apply(target), Optional.empty());
    old.keyed().ifPresent(staged -> UnsentValues.markDropped(session, old, staged));
    Map<String, String> had = Stage.layout(old.target(), old.stage().types());
    StringJoiner values = new StringJoiner(", ");
    Stage.layout(target, load.stage().types())
        .forEach(
            (name, type) -> values.add(value(name, had.containsKey(name), target) + "::" + type));
    session.execute(
        "INSERT INTO %s SELECT %s FROM %s"
            .formatted(load.stage().sql(), values, old.stage().sql()));
    load.count().add(old.rows());
    load.keyed()
        .ifPresent(
            staged -> {
              if (old.keyed().isPresent()) {
                staged.append(old.keyed().get());
                staged.renumber(column -> place(column, target));
              } else {
                boolean byKey = !target.resource().key().isEmpty();
                staged.beginWith(
                    old.rows(),
                    old.target().replaces() && byKey && stageDeletes(load),
                    old.target().replaces() && !byKey);
              }
              staged.dropColumnsFrom(next.columns().size());
            });
    session.execute("DROP TABLE " + old.stage().sql());
    return load;
  }

  /** A dropped column stays for the earlier rows, where the later ones can go without it. */
  private Target carrying() {
    List<Field> fields = new ArrayList<>(next.resource().fields());
    for (Field field : old.target().resource().fields()) {
      if (!next.columns().contains(field.getName())
          && next.changes().stream()
              .noneMatch(
                  change ->
                      change instanceof SchemaChange.Renamed rename
                          && rename.from().equals(field.getName()))
          && (!next.keyed() || (next.merges() && !next.resource().key().isEmpty()))) {
        fields.add(
            new Field(
                field.getName(),
                new FieldType(true, field.getType(), null, field.getMetadata()),
                List.of()));
      }
    }
    WritePolicy policy =
        (old.target().replaces() && !next.keyed() ? old.target() : next)
            .policy()
            .withoutOnlyIfEmpty();
    return new Target(
        new Resource(next.resource().name(), fields, next.resource().key()),
        policy,
        next.schema(),
        next.changes(),
        true);
  }

  private String value(String name, boolean existed, Target target) {
    if (filled.containsKey(name)) {
      return filled.get(name);
    } else if (!existed) {
      return name.equals(KeyedRows.BATCH) ? "1" : name.equals(KeyedRows.GONE) ? "false" : "NULL";
    }
    return name.equals(KeyedRows.UNSENT)
        ? UnsentValues.renumbered(
            old.keyed().orElseThrow().unsentColumns(),
            column -> place(column, target),
            target.columns().size())
        : Sql.quote(name);
  }

  /** Returns where an old column is now, or -1 if its values are gone. */
  private int place(int column, Target target) {
    String name = old.target().columns().get(column);
    return filled.containsKey(name) ? -1 : target.columns().indexOf(name);
  }

  /** Turns a replace into deletes of the rows that it lacks, and says whether there are any. */
  private boolean stageDeletes(Load load) {
    Relation table = destination.existing(next.sql()).orElseThrow();
    UnaryOperator<String> stored = name -> table.column(name).orElseThrow().name();
    List<String> key = next.resource().key().stream().map(stored).toList();
    List<String> deciding =
        Stream.concat(
                next.resource().key().stream(),
                next.policy().versionColumn().map(PgNames::truncate).stream())
            .distinct()
            .toList();
    Map<String, String> layout = Stage.layout(load.target(), load.stage().types());
    return session.execute(
            "INSERT INTO %s (%s, %s, %s) SELECT %s, 1, true FROM %s AS t WHERE NOT EXISTS (SELECT FROM %s AS s WHERE %s)"
                .formatted(
                    load.stage().sql(),
                    Sql.list(deciding),
                    KeyedRows.BATCH,
                    KeyedRows.GONE,
                    deciding.stream()
                        .map(
                            name ->
                                "t."
                                    + Sql.quote(stored.apply(name))
                                    + "::text::"
                                    + layout.get(name))
                        .collect(joining(", ")),
                    table.ownRows(),
                    Fill.of(old, table).rows(),
                    table.equality().of("t", key, "s", key)))
        > 0;
  }
}
