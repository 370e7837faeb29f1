package dev.outfall.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ColumnTest {
  private static final int[] CODE_POINTS = {0, 'a', '"', '\n', 0xe9, 0x4e16, 0x1f600};
  private final BufferAllocator allocator = new RootAllocator();

  @AfterEach
  void nothingLeaks() {
    allocator.close();
  }

  @ParameterizedTest
  @EnumSource(from = "BOOLEAN", to = "INSTANT")
  void aMethodForAnotherTypeIsRefusedAndAppendsNothing(ColumnType type) {
    Map<String, Consumer<ColumnBuilder>> wrong = new HashMap<>();
    wrong.put("BOOLEAN", column -> column.putBoolean(true));
    wrong.put("FLOAT32", column -> column.putFloat(5));
    wrong.put("FLOAT64", column -> column.putDouble(5));
    String whole = "INT16 INT32 INT64 DECIMAL DATE TIME TIMESTAMP INSTANT";
    wrong.put(whole, column -> column.putLong(5));
    wrong.put(whole + " in bulk", column -> column.putLongs(new long[] {5}, 0, 1));
    wrong.put("DECIMAL UUID", column -> column.putDecimal(0, 5));
    wrong.keySet().removeIf(types -> List.of(types.split(" ")).contains(type.name()));
    try (ColumnBuilder builder = new ColumnBuilder(field(type), allocator)) {
      wrong.forEach(
          (types, put) ->
              assertThatThrownBy(() -> put.accept(builder), "the method for %s", types)
                  .hasMessageContaining(" is " + type)
                  .hasMessageContaining("cannot hold"));
      assertThat(builder.size()).isZero();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "DATE, INFINITY",
    "DATE, NEGATIVE_INFINITY",
    "DATE, ZERO_DATE",
    "INSTANT, NEGATIVE_INFINITY",
    "TIME, END_OF_DAY",
    "DECIMAL, NAN"
  })
  void specialValuesAreFoundAmongOthers(ColumnType type, Special special) {
    try (ColumnBuilder builder = new ColumnBuilder(field(type), allocator)) {
      for (int i = 0; i < 2; i++) {
        builder.putNull();
        builder.putSpecial(special);
        builder.putLong(5);
      }
      try (Column column = builder.finish()) {
        assertThat(column.specialRows()).containsExactly(1, 4);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(from = "BOOLEAN", to = "INSTANT")
  void valuesComeBackUnchangedThroughOurGettersAndArrows(ColumnType type) {
    Random random = new Random(type.name().hashCode());
    Field field = field(type);
    assertThat(ColumnType.of(field)).isEqualTo(type);
    try (ColumnBuilder builder = new ColumnBuilder(field, allocator)) {
      for (int size : new int[] {0, 1, 7, 8, 9, 64, 65, 1_000, 3}) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < size; i++) {
          values.add(random.nextInt(5) == 0 ? null : draw(type, random));
          builder.put(values.get(i));
        }
        Batch batch =
            new Batch(
                Resource.of("t", field),
                new Batch.Origin("", 0, 0),
                size,
                List.of(builder.finish()),
                null,
                null);
        FieldVector vector = batch.rows().getVector(0);
        assertThat(vector.getValueCount()).isEqualTo(size);
        for (int row = 0; row < size; row++) {
          Object value = values.get(row);
          assertThat(batch.columns().get(0).value(row)).isEqualTo(value);
          assertThat(vector.isNull(row)).isEqualTo(value == null);
          if (value != null && !(value instanceof Special)) {
            assertThat(asJava(type, vector.getObject(row))).isEqualTo(value);
          }
        }
        batch.release();
      }
    }
  }

  static Stream<Arguments> lossyValues() {
    return Stream.of(
        arguments(ColumnType.INT16, 32_768),
        arguments(ColumnType.INT32, 1L << 31),
        arguments(ColumnType.INT64, BigInteger.ONE.shiftLeft(63)),
        arguments(ColumnType.INT64, new BigDecimal("1.5")),
        arguments(ColumnType.INT64, Special.NAN),
        arguments(ColumnType.FLOAT32, 0.1),
        arguments(ColumnType.FLOAT64, Long.MAX_VALUE),
        arguments(ColumnType.DECIMAL, new BigDecimal("0.00001")),
        arguments(ColumnType.DECIMAL, new BigDecimal("1E+34")),
        arguments(ColumnType.DECIMAL, Special.INFINITY),
        arguments(ColumnType.NUMBER, new BigDecimal("1E+999999999")),
        arguments(ColumnType.TEXT, "a" + (char) 0xd83d),
        arguments(ColumnType.TEXT, 7),
        arguments(ColumnType.DATE, LocalDate.MAX),
        arguments(ColumnType.DATE, LocalDate.ofEpochDay(Integer.MAX_VALUE)),
        arguments(ColumnType.TIME, LocalTime.ofNanoOfDay(1)),
        arguments(ColumnType.TIMESTAMP, Instant.EPOCH),
        arguments(ColumnType.INSTANT, Instant.MAX),
        arguments(ColumnType.INSTANT, Instant.EPOCH.plusNanos(999)));
  }

  @ParameterizedTest
  @MethodSource("lossyValues")
  void aValueThatWouldChangeIsRefusedByColumn(ColumnType type, Object value) {
    try (ColumnBuilder builder = new ColumnBuilder(field(type), allocator)) {
      assertThatThrownBy(() -> builder.put(value))
          .hasFieldOrPropertyWithValue("code", ErrorCode.BAD_ROW)
          .hasMessageContaining("column \"c\" is " + type);
      assertThat(builder.size()).isZero();
    }
  }

  private static Field field(ColumnType type) {
    return type == ColumnType.DECIMAL
        ? ColumnType.decimal("c", 38, 4, true)
        : type.field("c", true);
  }

  private static Object draw(ColumnType type, Random random) {
    boolean sign = random.nextBoolean();
    if (Special.occursIn(type) && random.nextInt(8) == 0) {
      return switch (type) {
        case DECIMAL -> Special.NAN;
        case TIME -> Special.END_OF_DAY;
        default -> sign ? Special.INFINITY : Special.NEGATIVE_INFINITY;
      };
    }
    long bits = random.nextLong();
    BigInteger digits =
        new BigInteger(random.nextInt(type == ColumnType.NUMBER ? 400 : 126), random);
    return switch (type) {
      case BOOLEAN -> sign;
      case INT16 -> (short) bits;
      case INT32 -> (int) bits;
      case INT64 -> bits;
      case FLOAT32 -> Float.intBitsToFloat((int) bits);
      case FLOAT64 -> Double.longBitsToDouble(bits);
      case DECIMAL, NUMBER -> new BigDecimal(sign ? digits : digits.negate(), 4);
      case TEXT -> {
        int[] text =
            random
                .ints(random.nextInt(9), 0, CODE_POINTS.length)
                .map(i -> CODE_POINTS[i])
                .toArray();
        yield new String(text, 0, text.length);
      }
      case JSON -> "[" + bits + "]";
      case BINARY -> Arrays.copyOf(digits.toByteArray(), random.nextInt(20));
      case UUID -> new UUID(bits, random.nextLong());
      case DATE -> LocalDate.ofEpochDay(bits >> 32);
      case TIME -> LocalTime.ofNanoOfDay(random.nextLong(86_400_000_000L) * 1000);
      case TIMESTAMP -> LocalDateTime.ofInstant(instant(bits >> 12), ZoneOffset.UTC);
      case INSTANT -> instant(bits);
      case LIST, STRUCT, MAP -> throw new IllegalArgumentException("NestedColumnTest has those");
    };
  }

  private static Object asJava(ColumnType type, Object arrow) {
    return switch (type) {
      case NUMBER -> new BigDecimal(arrow.toString());
      case TEXT, JSON -> arrow.toString();
      case UUID ->
          new UUID(
              ByteBuffer.wrap((byte[]) arrow).getLong(0),
              ByteBuffer.wrap((byte[]) arrow).getLong(8));
      case DATE -> LocalDate.ofEpochDay((Integer) arrow);
      case TIME -> LocalTime.ofNanoOfDay((Long) arrow * 1000);
      case INSTANT -> instant((Long) arrow);
      default -> arrow;
    };
  }

  private static Instant instant(long micros) {
    return Instant.ofEpochSecond(micros / 1_000_000, micros % 1_000_000 * 1000);
  }
}
