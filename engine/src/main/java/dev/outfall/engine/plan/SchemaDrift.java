package dev.outfall.engine.plan;

import dev.outfall.api.Address;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Widening;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.source.Resume;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.transform.ChangeHistory;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.Fields;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** Compares a table with how it was last written, and refuses what cannot be followed. */
public final class SchemaDrift {

  private SchemaDrift() {}

  public static List<SchemaChange> between(WriteSpec output, Resource before, TablePlan plan) {
    return output.errors().read(plan.name(), () -> compare(output, before, plan));
  }

  /** A merge would remove rows of a history, and a history would add deletes to a current state. */
  public static void refuseOtherMode(ErrorContext errors, Positions positions, TablePlan plan) {
    boolean history = ChangeHistory.is(plan.lead().to);
    if (positions
        .written(plan.name())
        .filter(old -> ChangeHistory.is(old) != history)
        .isPresent()) {
      String mode = plan.lead().history.isPresent() ? "merge" : "append";
      throw errors.writing(
          Errors.conflict("its checkpoint is of --write " + mode)
              .hint("Pass that again, or choose another table with --into."),
          plan.name());
    }
  }

  /** The log has no record of what the earlier rows hold in a column that was left out. */
  public static void refuseUncovered(ErrorContext errors, Positions positions, TablePlan plan) {
    TableWrite write = plan.lead();
    if (write.history.isPresent() || positions.find(plan.name()).isEmpty()) {
      return;
    }
    GuardedColumns before = positions.guardsOf(plan.name());
    for (String column : ColumnNames.of(write.transform.source)) {
      if (before.isLeftOut(column) && !write.transform.guarded.isLeftOut(column)) {
        throw errors.writing(
            Resume.misfit(plan.name(), "its earlier rows were written without \"" + column + "\""),
            plan.name());
      }
    }
  }

  private static List<SchemaChange> compare(WriteSpec output, Resource before, TablePlan plan) {
    TableWrite write = plan.lead();
    refuseRespelled(output, before, write);
    Resource now = write.to;
    if (plan.writes().stream().anyMatch(each -> each.policy.mode().needsKey())
        && !before.key().isEmpty()
        && !Set.copyOf(before.key()).equals(Set.copyOf(now.key()))) {
      throw Resume.misfit(write.name(), "its key was " + before.key() + " and is " + now.key());
    }
    return changes(before, write, (was, field) -> widened(was, field, write));
  }

  private static List<SchemaChange> changes(
      Resource before, TableWrite write, BiPredicate<Field, Field> widened) {
    Map<String, Field> old = new LinkedHashMap<>();
    before.fields().forEach(field -> old.put(field.getName(), field));
    List<SchemaChange> changes = new ArrayList<>();
    for (Field field : write.to.fields()) {
      Field was = old.remove(field.getName());
      if (was == null) {
        changes.add(new SchemaChange.Added(field));
        continue;
      }
      if (widened.test(was, field)) {
        changes.add(new SchemaChange.Widened(field));
      }
      if (field.isNullable() && !was.isNullable()) {
        changes.add(new SchemaChange.Relaxed(field.getName()));
      }
    }
    old.keySet().forEach(dropped -> changes.add(new SchemaChange.Relaxed(dropped)));
    return changes;
  }

  /** Names a change of type that only a fresh copy can follow. */
  public static Optional<String> retyped(Resource before, TablePlan plan) {
    return plan.lead().to.fields().stream()
        .filter(now -> before.indexOf(now.getName()) >= 0)
        .flatMap(
            now ->
                Stream.of(before.fields().get(before.indexOf(now.getName())))
                    .filter(was -> !Widening.holds(now, was))
                    .map(was -> described(was, now)))
        .findFirst();
  }

  /** For a table that is copied afresh. It may be gone by now. */
  public static List<SchemaChange> afresh(
      Resource before, TablePlan plan, Map<String, String> names) {
    List<SchemaChange.Renamed> renames = renames(before, plan, names);
    Resource old = renamed(before, renames);
    Resource now = plan.lead().to;
    List<SchemaChange> changes = new ArrayList<>(renames);
    changes.addAll(
        changes(
            old, plan.lead(), (was, is) -> Widening.holds(is, was) && !Widening.holds(was, is)));
    for (Field field : now.fields()) {
      int index = old.indexOf(field.getName());
      if (index >= 0
          && (!Widening.holds(field, old.fields().get(index))
              || (Widening.holds(old.fields().get(index), field)
                  && !shown(field).equals(shown(old.fields().get(index)))))) {
        changes.add(new SchemaChange.Retyped(field));
      }
    }
    changes.add(new SchemaChange.Rekeyed(old.key()));
    return changes;
  }

  /** Finds the columns that were written under one name, and now arrive under another. */
  public static List<SchemaChange.Renamed> renames(
      Resource before, TablePlan plan, Map<String, String> names) {
    Resource now = plan.lead().to;
    Map<String, SchemaChange.Renamed> byNewName = new LinkedHashMap<>();
    for (Field field : before.fields()) {
      String name = field.getName();
      for (int left = names.size(); left > 0 && now.indexOf(name) < 0; left--) {
        name = names.getOrDefault(name, name);
      }
      if (now.indexOf(name) >= 0 && before.indexOf(name) < 0) {
        byNewName.put(name, new SchemaChange.Renamed(field.getName(), name));
      }
    }
    return List.copyOf(byNewName.values());
  }

  public static Resource renamed(Resource before, List<SchemaChange.Renamed> renames) {
    Map<String, String> names = new LinkedHashMap<>();
    renames.forEach(rename -> names.put(rename.from(), rename.to()));
    return new Resource(
        before.name(),
        before.fields().stream()
            .map(
                field ->
                    Fields.like(
                        field,
                        names.getOrDefault(field.getName(), field.getName()),
                        field.isNullable()))
            .toList(),
        before.key().stream().map(name -> names.getOrDefault(name, name)).toList());
  }

  /**
   * A checkpoint without money's scale is of rows that have it as $1,234.50. Only PostgreSQL has
   * stored that as an amount.
   */
  private static void refuseRespelled(WriteSpec output, Resource before, TableWrite write) {
    for (Field was : before.fields()) {
      if (FieldNote.anyType(was).equals(Optional.of("money"))
          && FieldNote.CAPACITY.of(was).isEmpty()
          && write.to.indexOf(was.getName()) >= 0
          && !output.destinations().stream().allMatch(SchemaDrift::isPostgres)) {
        throw Resume.misfit(
            write.name(),
            "its earlier rows have \"%s\" as text such as $1,234.50, and new ones would have 1234.50"
                .formatted(was.getName()));
      }
    }
  }

  private static boolean widened(Field was, Field now, TableWrite write) {
    boolean holds = Widening.holds(now, was);
    if (write.from.typesAreInferred()) {
      // A guess may go any way. What does not fit the column, the sink refuses by row.
      return holds ? !Widening.holds(was, now) : Widening.addsFractions(now, was);
    }
    if (!holds) {
      throw Errors.conflict(described(was, now) + ", which cannot be followed")
          .hint(
              "Undo that change, or copy the table afresh: drop it at the destination, then run "
                  + (Errors.resetOf(write.name()) + "."));
    }
    return !Widening.holds(was, now);
  }

  private static String described(Field was, Field now) {
    return "column \"%s\" has changed from %s to %s"
        .formatted(now.getName(), shown(was), shown(now));
  }

  /** Names the type of a column as its source does. */
  public static String shown(Field field) {
    return FieldNote.anyType(field).orElse(TypeNames.of(field));
  }

  private static boolean isPostgres(Destination destination) {
    return destination.endpoint().address().map(Address::scheme).orElse("").startsWith("postgres");
  }
}
