package dev.outfall.engine.run;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.RowWriter;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.deadletter.DeadLetter;
import dev.outfall.engine.embed.PlainTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.plan.TableConversion;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.transform.ChangeHistory;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.transform.LetterCompletion;
import dev.outfall.engine.transform.Projection;
import dev.outfall.engine.transform.TableScan;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.value.Cast;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.JsonCheck;
import dev.outfall.engine.write.BadRow;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Decides what the dead letters of one table write. Under a key, it looks up what the source holds
 * now: a letter that the source has moved on from writes the present row, never its own.
 */
final class TableReplay {
  private final TableRules rules;
  private final TableWrite write;
  private final List<DeadLetter> letters = new ArrayList<>();
  private final Attempt attempt;
  // The letters that are not known to have failed, by what identifies the row that each wrote.
  private final Map<String, Deque<DeadLetter>> written = new HashMap<>();
  private final List<String> passedOver = new ArrayList<>();
  private final TableWrite source;
  // A row that a sink has rejected had been given its table's types by then.
  private final List<TableConversion> conversions = new ArrayList<>();

  TableReplay(
      TableRules rules,
      TableWrite planned,
      Positions positions,
      List<DeadLetter> all,
      Attempt attempt) {
    this.rules = rules;
    this.attempt = attempt;
    source = planned;
    WritePolicy was = planned.policy;
    boolean keyed = !was.key().isEmpty() && planned.destination.takes(WriteMode.UPSERT);
    WriteMode mode =
        was.mode() != WriteMode.REPLACE ? was.mode() : keyed ? WriteMode.UPSERT : WriteMode.APPEND;
    // A capture may leave out columns that a plain read has.
    List<Field> fields =
        planned.to.fields().stream()
            .filter(field -> positions.mayHave(planned.name(), field.getName()))
            .toList();
    Resource to = new Resource(planned.to.name(), fields, planned.to.key());
    // A letter's row has been through the transforms.
    Optional<String> marker =
        rules.of(planned.name()).deletedColumn().map(planned.transform.projection::resolve);
    TableOptions options = TableOptions.plain(mode, List.of(), marker);
    Transform none = new Transform(rules, to, options, to.name(), GuardedColumns.NONE);
    WritePolicy policy = new WritePolicy(mode, was.key(), was.version(), false, was.softDelete());
    Destination at = planned.destination;
    write =
        new TableWrite(
            planned.from, none, Optional.empty(), to, policy, at, planned.counts, planned.routing);
    write.counts.expect(OptionalLong.of(all.size()));
    // Each replace takes the place of the one before, and so do its letters.
    String lastRun = all.get(all.size() - 1).text("epoch");
    for (DeadLetter each : all) {
      if (was.mode() != WriteMode.REPLACE || each.text("epoch").equals(lastRun)) {
        letters.add(each);
      } else {
        passedOver.add(each.text("id"));
      }
    }
    letters.stream()
        .flatMap(each -> destinationOf(each).stream())
        .distinct()
        .map(this::fixedFields)
        .distinct()
        .forEach(fixed -> conversions.add(TableConversion.of(write, fixed, Set.of())));
  }

  boolean asksSource() {
    return byKey() && write.policy.versionColumn().isEmpty();
  }

  /**
   * Reads the source if need be, and returns the plan of what is to be written.
   *
   * @param sameFlags whether they are known to be the run's. Under others, a masked row would look
   *     changed, and the source's own values would be written
   */
  TablePlan plan(boolean sameFlags) {
    Map<String, Map<String, @Nullable Object>> present = asksSource() ? presentRows() : Map.of();
    Consumer<RowWriter> rows = out -> letters.forEach(each -> write(each, present, sameFlags, out));
    PlainTable table = PlainTable.of(write.from.resource(), rows);
    return new TablePlan(List.of(write.withRows(table, write.policy, ChangeHistory.OF_CHANGES)));
  }

  /** Hears of a row that could not be written this time either. */
  synchronized void rejected(BadRow bad) {
    Deque<DeadLetter> failed = bad.row() == null ? null : written.get(identify(bad.row()));
    if (bad.row() != null && (failed == null || (failed.isEmpty() && !byKey()))) {
      throw Errors.badRow(bad.error()).about(write.name());
    }
    // Under a key, all letters of that key stand or fall together.
    for (int left = failed == null ? 0 : byKey() ? failed.size() : 1; left > 0; left--) {
      warn(requireNonNull(failed).remove(), bad.error());
    }
  }

  /** Returns the ids of the letters that need no other replay. */
  synchronized List<String> applied() {
    return Stream.concat(
            passedOver.stream(),
            written.values().stream().flatMap(Deque::stream).map(each -> each.text("id")))
        .toList();
  }

  private void write(
      DeadLetter letter,
      Map<String, Map<String, @Nullable Object>> present,
      boolean sameFlags,
      RowWriter out) {
    Operation operation = letter.text("op").equals("delete") ? Operation.DELETE : Operation.INSERT;
    try {
      Map<String, @Nullable Object> ofLetter = rowOf(letter);
      Map<String, @Nullable Object> row = ofLetter;
      Map<String, @Nullable Object> now = byKey() ? present.get(identify(row)) : null;
      if (now != null) {
        Map<String, @Nullable Object> compared = BadRow.pick(now, row.keySet());
        source
            .transform
            .timeDependentColumns()
            .forEach(name -> compared.replace(name, ofLetter.get(name)));
        boolean unchanged =
            BadRow.digest(compared).equals(letter.text("digest"))
                || BadRow.digest(converted(compared)).equals(letter.text("digest"));
        boolean whole =
            source.transform.projection.outputs.stream()
                .allMatch(
                    own ->
                        own.expression().isPresent()
                            || ofLetter.containsKey(own.field().getName()));
        if (!sameFlags && !(unchanged && whole)) {
          throw Errors.badRow(
              "the source has another row, and nothing records the flags of the run: pass its --state, or run the pipeline again");
        }
        Map<String, @Nullable Object> newest = new HashMap<>(now);
        newest.putAll(unchanged ? row : Map.of());
        row = newest;
        operation = Operation.INSERT;
      } else if (rules.mode().seesEveryChange() && byKey() && operation != Operation.DELETE) {
        // The source has deleted the row since.
        passedOver.add(letter.text("id"));
        return;
      }
      new LetterCompletion(
              source.transform.projection, attempt.fanOut.clock, attempt.fanOut.allocator)
          .complete(
              row,
              (Map<?, ?>) requireNonNull(letter.fields().get("row")),
              operation == Operation.DELETE && byKey()
                  ? write.policy.key()
                  : ColumnNames.of(write.to));
      List<@Nullable Object> values =
          new ArrayList<>(BadRow.pick(row, ColumnNames.of(write.to)).values());
      // Through the columns, so that a rejection shows the same values as are remembered here.
      remember(letter, throughColumns(values));
      out.begin(operation);
      IntStream.range(0, values.size()).forEach(i -> out.column(i).put(values.get(i)));
    } catch (OutfallException e) {
      Errors.requireBadRow(e);
      warn(letter, e.reason());
      out.reject(letter.text("raw"), e);
      return;
    }
    out.end();
  }

  private synchronized void remember(DeadLetter letter, Map<String, @Nullable Object> row) {
    written.computeIfAbsent(identify(row), unused -> new ArrayDeque<>()).add(letter);
  }

  private Map<String, @Nullable Object> throughColumns(List<@Nullable Object> values) {
    Map<String, @Nullable Object> row = new HashMap<>();
    for (int i = 0; i < values.size(); i++) {
      try (ColumnBuilder builder =
          new ColumnBuilder(write.to.fields().get(i), attempt.fanOut.allocator)) {
        JsonCheck.refuseMalformed(builder, values.get(i));
        builder.put(values.get(i));
        try (Column column = builder.finish()) {
          row.put(column.name(), column.value(0));
        }
      }
    }
    return row;
  }

  private Map<String, @Nullable Object> rowOf(DeadLetter letter) {
    if (!(letter.fields().get("row") instanceof Map<?, ?> row)) {
      throw Errors.badRow(
          "it could not be parsed; give it a \"row\" with the values of its \"raw\"");
    }
    Map<String, @Nullable Object> values = new HashMap<>();
    row.forEach(
        (name, value) -> {
          int index = write.to.indexOf(name.toString());
          if (index < 0 && name.toString().endsWith(Projection.AT_SOURCE)) {
            return;
          } else if (index < 0) {
            throw Errors.badRow("the table has no column \"" + name + "\"");
          }
          values.put(name.toString(), Cast.value(value, write.to.fields().get(index)));
        });
    return values;
  }

  private Map<String, Map<String, @Nullable Object>> presentRows() {
    Set<String> wanted = new HashSet<>();
    for (DeadLetter each : letters) {
      try {
        wanted.add(identify(rowOf(each)));
      } catch (OutfallException e) {
        // Reported when its turn comes.
      }
    }
    Map<String, Map<String, @Nullable Object>> found = new HashMap<>();
    Consumer<Batch> reader =
        batch -> {
          for (int row = 0; row < batch.rowCount(); row++) {
            Map<String, @Nullable Object> key = new HashMap<>();
            for (String name : source.to.key()) {
              key.put(name, batch.columns().get(source.to.indexOf(name)).value(row));
            }
            String identity = identify(key);
            if (wanted.contains(identity)) {
              found.put(identity, BadRow.valuesOf(batch, row));
            }
          }
        };
    new TableScan(attempt.fanOut.allocator, attempt.fanOut.limits, 1, true)
        .read(source.from, Optional.of(source.transform), attempt.job.errors(), part -> reader);
    return found;
  }

  private boolean byKey() {
    return write.policy.mode().needsKey();
  }

  private List<Field> fixedFields(TableName destination) {
    try {
      return attempt.fanOut.first().tables.existingFields(write, destination);
    } catch (OutfallException e) {
      Errors.requireBadRow(e);
      // The letter is of a row that was routed to a name which the destination cannot hold.
      return List.of();
    }
  }

  private Optional<TableName> destinationOf(DeadLetter letter) {
    if (!write.isRouted()) {
      return Optional.of(write.to.name());
    }
    return Optional.ofNullable(letter.fields().get("destination"))
        .map(name -> name.toString().split("\\.", 2))
        .map(name -> name.length == 1 ? TableName.of(name[0]) : TableName.of(name[0], name[1]));
  }

  private Map<String, ? extends @Nullable Object> converted(
      Map<String, ? extends @Nullable Object> sent) {
    Map<String, ? extends @Nullable Object> row = sent;
    for (TableConversion conversion : conversions) {
      row = conversion.row(row);
    }
    return row;
  }

  private String identify(Map<String, ? extends @Nullable Object> sent) {
    Map<String, ? extends @Nullable Object> row = converted(sent);
    List<String> names = byKey() ? write.policy.key() : ColumnNames.of(write.to);
    return BadRow.digest(BadRow.pick(row, names));
  }

  private void warn(DeadLetter letter, String reason) {
    attempt.state.warn("The letter in line " + letter.line() + " remains: " + reason + ".");
  }
}
