package dev.outfall.kafka.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.formats.text.JsonText;
import dev.outfall.kafka.decode.Declaration;
import dev.outfall.kafka.decode.Document;
import dev.outfall.kafka.decode.Json;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a table's earlier rows hold in a column that it gains. Debezium sends no record for
 * the rows that a default fills.
 */
final class NewColumns {
  // What Debezium declares for a default that a function gives, beside the number 0.
  private static final Set<String> STAND_INS =
      Set.of(
          "",
          "false",
          "0",
          "{}",
          "[]",
          new UUID(0, 0).toString(),
          Duration.ZERO.toString(),
          Instant.EPOCH.toString(),
          LocalDate.EPOCH.toString(),
          LocalTime.MIDNIGHT.toString(),
          LocalDateTime.of(LocalDate.EPOCH, LocalTime.MIDNIGHT).toString());

  private static final String NO_SCHEMA = "its records have no schema";
  // On a column in the position: the time of its first record, a space, and its fill as JSON.
  private static final FieldNote FILLED = new FieldNote("kafka.filled");

  private final TableName table;
  private final String prefix;
  private final Map<String, Fill> given = new HashMap<>();
  private final Map<String, Settled> settled = new HashMap<>();

  /** A value as {@link Slot#put} takes it. */
  record Fill(@Nullable Object value, boolean typed) {
    Slot in(Slot slot) {
      return typed ? slot : slot.declared();
    }
  }

  /**
   * A record without the column is from before it up to this time, and later from after its drop.
   */
  private record Settled(long until, Fill fill, String json) {}

  /** Takes the columns of the stored position. */
  NewColumns(TableName table, Options options, List<Field> stored) {
    this.table = table;
    prefix = "fill." + table.name() + ".";
    options
        .under(KafkaSourceFactory.FILL)
        .forEach(
            (name, text) -> {
              if (name.startsWith(prefix)) {
                given.put(name.substring(prefix.length()), new Fill(parse(text), false));
              }
            });
    for (Field field : stored) {
      FILLED
          .of(field)
          .map(note -> note.split(" ", 2))
          .map(
              note ->
                  new Settled(Long.parseLong(note[0]), new Fill(parse(note[1]), false), note[1]))
          .ifPresent(own -> settled.put(field.getName(), own));
    }
  }

  /** Returns columns as the position keeps them, so that a restart still knows their fills. */
  List<Field> noted(List<Field> columns) {
    return columns.stream()
        .map(
            field -> {
              Settled own = settled.get(field.getName());
              return own == null ? field : FILLED.on(field, own.until + " " + own.json);
            })
        .toList();
  }

  static List<Field> withoutNotes(List<Field> stored) {
    return stored.stream().map(FILLED::off).toList();
  }

  /** Returns the value of a column that a record lacks, if that was made before it was added. */
  @Nullable Fill of(String column, Change change) {
    Settled own = settled.get(column);
    if (own != null && change.time > own.until) {
      return null;
    }
    return given.getOrDefault(column, own == null ? null : own.fill);
  }

  /** Returns the option's value for a new column of records without a schema, or stops the run. */
  Fill given(String column) {
    return Optional.ofNullable(given.get(column)).orElseThrow(() -> unknown(column, NO_SCHEMA));
  }

  /**
   * Returns what the earlier rows hold in a column, or stops the run.
   *
   * @param first the first record that has the column
   */
  Optional<Object> settle(Slot slot, Change first) {
    Fill fill =
        Objects.requireNonNullElseGet(
            given.get(slot.name), () -> new Fill(declared(slot, first), true));
    Object value =
        ColumnBuilder.valueOf(
            requireNonNull(slot.field()),
            out -> fill.in(slot).put(out, fill.value, fill.typed),
            () -> {
              throw new OutfallException(
                      ErrorCode.USAGE,
                      "column \"%s\" is %s and cannot hold the value for its earlier rows"
                          .formatted(slot.name, TypeNames.of(requireNonNull(slot.field()))))
                  .about(table)
                  .hint("Give one that fits in the option " + prefix + slot.name + ".");
            });
    settled.put(slot.name, new Settled(first.time, fill, PlainJson.of(value)));
    return Optional.ofNullable(value);
  }

  /** Says how to go on where the rows of a destination cannot be filled. */
  String adviceWithout(String column) {
    return "Set the option %s%s=null, and have Debezium send the table's rows again, as in an incremental snapshot."
        .formatted(prefix, column);
  }

  private @Nullable Object declared(Slot slot, Change first) {
    Declaration declared =
        first.row().declaration(slot.name).orElseThrow(() -> unknown(slot.name, NO_SCHEMA));
    Object value = declared.byDefault();
    if (declared.hasDefault() && !declared.required()) {
      throw unknown(slot.name, "they may hold its default or NULL");
    } else if (declared.required() && value == null) {
      throw unknown(slot.name, "it is NOT NULL and its schema has no default");
    } else if (value != null && isStandIn(value)) {
      throw unknown(slot.name, "Debezium declares the same default for a function such as now()");
    } else if (value == null
        && hidesDefault(requireNonNull(slot.field()))
        && first.row().members().get(slot.name) != null) {
      throw unknown(slot.name, "Debezium declares no default for its type");
    }
    Document earlier =
        first.operation == Operation.SNAPSHOT
            ? first.after
            : first.operation == Operation.UPDATE ? first.before : Document.NONE;
    Object shown = earlier.members().get(slot.name);
    if (shown != null && !Objects.deepEquals(shown, value)) {
      throw unknown(slot.name, "one of them holds another value than the schema's default");
    }
    return value;
  }

  static boolean isStandIn(Object value) {
    if (value instanceof byte[] bytes) {
      return bytes.length == 0;
    }
    return value instanceof Number number
        ? number.doubleValue() == 0
        : STAND_INS.contains(value instanceof PlainJson.Raw raw ? raw.json() : value.toString());
  }

  private static boolean hidesDefault(Field field) {
    ColumnType type = ColumnType.of(field);
    return type.isNested() || type == ColumnType.BINARY;
  }

  private OutfallException unknown(String column, String why) {
    return new OutfallException(
            ErrorCode.CONFLICT,
            "nothing tells what the earlier rows hold in the new column \"%s\", as %s"
                .formatted(column, why))
        .about(table)
        .hint(
            "Give their value, or null, in the option %s%s=VALUE. If it differs from row to row, give null and have Debezium send the table's rows again, as in an incremental snapshot."
                .formatted(prefix, column));
  }

  /** Text needs no quotes, unless it would be other JSON without them. */
  private static @Nullable Object parse(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    return JsonText.isOneValue(bytes, 0, bytes.length) ? Json.parse(bytes, 0, bytes.length) : text;
  }
}
