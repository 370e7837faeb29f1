package dev.outfall.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Fills the four columns that turn changes into rows to append. One thread uses an instance. */
final class History {
  /** Within one position, a snapshot's truncate sorts first, then its rows, then changes. */
  static final long FIRST_CHANGE = 2;

  private static final List<Field> FIELDS =
      List.of(
          ColumnType.TEXT.field("_op", false),
          ColumnType.TEXT.field("_position", false),
          ColumnType.INSTANT.field("_committed_at", false),
          ColumnType.JSON.field("_unchanged", true));
  private static final Map<Operation, byte[]> WORDS =
      Stream.of(Operation.values())
          .collect(
              Collectors.toMap(op -> op, op -> op.name().toLowerCase(Locale.ROOT).getBytes(UTF_8)));
  // Digits of a fixed width sort alike under every collation.
  private static final int POSITION_DIGITS = 19;
  private static final int ORDINAL_DIGITS = 12;

  private final List<Field> own;
  private final ColumnBuilder[] columns = new ColumnBuilder[FIELDS.size()];
  private final byte[] text = new byte[POSITION_DIGITS + 1 + ORDINAL_DIGITS];

  /** Takes the source's fields, and the builders of the history's. */
  History(List<Field> own, IntFunction<ColumnBuilder> builders) {
    this.own = own;
    Arrays.setAll(columns, i -> builders.apply(own.size() + i));
    text[POSITION_DIGITS] = '-';
  }

  /** Returns a table's history, in which a key repeats and a delete lacks most values. */
  static Resource of(Resource table) {
    List<Field> fields = new ArrayList<>();
    for (Field field : table.fields()) {
      FieldType type = new FieldType(true, field.getType(), null, field.getMetadata());
      fields.add(new Field(field.getName(), type, field.getChildren()));
    }
    fields.addAll(FIELDS);
    return new Resource(table.name(), fields, List.of());
  }

  static boolean is(Resource table) {
    return FIELDS.stream().allMatch(field -> table.indexOf(field.getName()) >= 0);
  }

  /** Ends a row whose own values have been put. */
  void put(Operation operation, long position, long ordinal, long committedAt, BitSet unsent) {
    byte[] word = requireNonNull(WORDS.get(operation));
    columns[0].putBytes(word, 0, word.length);
    digits(position, 0, POSITION_DIGITS);
    digits(ordinal, POSITION_DIGITS + 1, text.length);
    columns[1].putBytes(text, 0, text.length);
    columns[2].putLong(committedAt);
    if (unsent.isEmpty()) {
      columns[3].putNull();
    } else {
      columns[3].put(PlainJson.of(unsent.stream().mapToObj(i -> own.get(i).getName()).toList()));
    }
  }

  /** Returns a change's position as a history would hold it. */
  static String shown(byte[] position) {
    ByteBuffer parts = ByteBuffer.wrap(position);
    return String.format(Locale.ROOT, "%019d-%012d", parts.getLong(), parts.getLong());
  }

  private void digits(long number, int from, int to) {
    for (int i = to - 1; i >= from; i--, number /= 10) {
      text[i] = (byte) ('0' + number % 10);
    }
  }
}
