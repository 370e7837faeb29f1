package dev.outfall.engine.transform;

import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Condition;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.value.ColumnNames;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A table's columns as the source has them, in their order, and what hides each. A table that has
 * no hidden column, condition or expression over its columns has {@link #NONE}.
 */
public record GuardedColumns(List<String> names, List<Guard> guards) {
  public static final GuardedColumns NONE = new GuardedColumns(List.of(), List.of());

  /** Checkpoints hold these by name. */
  public enum Guard {
    OPEN,
    MASKED,
    EXCLUDED,
    UNSELECTED;

    /** Whether the user has named the column, to hide it. */
    public boolean isNamed() {
      return this == MASKED || this == EXCLUDED;
    }
  }

  public static GuardedColumns of(TableName table, List<String> columns, TransformSpec transforms) {
    Set<String> selected = among(table, columns, transforms.select().stream());
    Set<String> excluded = among(table, columns, transforms.exclude().stream());
    Set<String> masked = among(table, columns, transforms.mask().stream());
    if (selected.isEmpty()
        && excluded.isEmpty()
        && masked.isEmpty()
        && tested(table, columns, transforms).isEmpty()
        && computedFrom(table, columns, transforms).isEmpty()) {
      return NONE;
    }
    List<Guard> guards = new ArrayList<>();
    for (String column : columns) {
      if (excluded.contains(column)) {
        guards.add(Guard.EXCLUDED);
      } else if (!selected.isEmpty() && !selected.contains(column)) {
        guards.add(Guard.UNSELECTED);
      } else {
        guards.add(masked.contains(column) ? Guard.MASKED : Guard.OPEN);
      }
    }
    return new GuardedColumns(List.copyOf(columns), List.copyOf(guards));
  }

  /** Returns the columns that {@code --where} reads. */
  public static Set<String> tested(
      TableName table, List<String> columns, TransformSpec transforms) {
    return among(table, columns, transforms.where().values().stream().flatMap(Condition::columns));
  }

  /** Returns the columns that {@code --add} reads or replaces. */
  public static Set<String> computedFrom(
      TableName table, List<String> columns, TransformSpec transforms) {
    return among(
        table,
        columns,
        transforms.additionsOf(table, columns).stream()
            .flatMap(
                each -> Stream.concat(Stream.of(each.name()), each.expression().names().stream())));
  }

  /** Returns the columns that a user means by some names. */
  public static Set<String> among(TableName table, List<String> columns, Stream<String> written) {
    return written
        .flatMap(name -> ColumnNames.find(table, columns, name).stream().mapToObj(columns::get))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /**
   * A name hides one column. But JSON's records may spell one field in two cases, and a record's
   * key may repeat it.
   */
  public void refuseOpenCopies(Resource table, TransformSpec transforms) {
    Set<String> renamed = among(table.name(), names, transforms.rename().keySet().stream());
    for (int i = 0; i < names.size(); i++) {
      if (guards.get(i) == Guard.OPEN) {
        continue;
      }
      String hidden = names.get(i);
      FieldNote repeats = FieldNote.repeats(hidden);
      for (int j = 0; j < names.size(); j++) {
        String other = names.get(j);
        if (guards.get(j) != Guard.OPEN || renamed.contains(other)) {
          continue;
        }
        boolean twin = guards.get(i).isNamed() && other.equalsIgnoreCase(hidden);
        if (twin || repeats.of(table.fields().get(j)).isPresent()) {
          String reason =
              twin
                  ? "the column \"%s\" differs from the hidden column \"%s\" only in case"
                  : "the column \"%s\" holds the values of the hidden column \"%s\"";
          throw Errors.conflict(reason.formatted(other, hidden))
              .about(table.name())
              .hint(
                  "Add %s %s. If it holds other values, say so with --rename %2$s=%2$s."
                      .formatted(
                          !twin || of(hidden) == Guard.MASKED ? "--mask" : "--exclude", other));
        }
      }
    }
  }

  public Guard of(String column) {
    int index = names.indexOf(column);
    return index < 0 ? Guard.OPEN : guards.get(index);
  }

  public boolean isLeftOut(String column) {
    return of(column) == Guard.EXCLUDED || of(column) == Guard.UNSELECTED;
  }

  /** Returns those that are masked or excluded. */
  public List<String> named() {
    return IntStream.range(0, names.size())
        .filter(i -> guards.get(i).isNamed())
        .mapToObj(names::get)
        .toList();
  }

  public void writeTo(DataOutputStream out) throws IOException {
    Stored.writeList(out, names, Stored::writeText);
    Stored.writeList(out, guards, (to, guard) -> to.writeUTF(guard.name()));
  }

  public static GuardedColumns readFrom(DataInputStream in) throws IOException {
    return new GuardedColumns(
        Stored.readList(in, Stored::readText),
        Stored.readList(in, from -> Guard.valueOf(from.readUTF())));
  }
}
