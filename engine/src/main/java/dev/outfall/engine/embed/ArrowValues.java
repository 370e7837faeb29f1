package dev.outfall.engine.embed;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.engine.value.Fields;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Finds a {@link ColumnType} for any Arrow type that has one, and reads its values as objects. */
final class ArrowValues {
  private static final int MAX_NESTING = 100;

  private ArrowValues() {}

  /** Drops the field's metadata too: a note there may end up in SQL, and this one is foreign. */
  static Field widen(Field field) {
    ColumnType type = typeOf(field, 0);
    return type == ColumnType.DECIMAL
        ? Fields.withoutNotes(field, field.isNullable())
        : type.field(field.getName(), field.isNullable());
  }

  static @Nullable Object read(FieldVector vector, int row) {
    Object value = plain(vector, row);
    return value instanceof List || value instanceof Map ? PlainJson.of(value) : value;
  }

  private static ColumnType typeOf(Field field, int depth) {
    ArrowType type = field.getType();
    if (field.getDictionary() != null || depth > MAX_NESTING) {
      throw unsupported(field, depth > MAX_NESTING ? "nested too deeply" : "dictionary-encoded");
    }
    field.getChildren().forEach(child -> typeOf(child, depth + 1));
    return ColumnType.find(field)
        .orElseGet(
            () ->
                switch (type.getTypeID()) {
                  case Int -> holding((ArrowType.Int) type);
                  case FloatingPoint -> ColumnType.FLOAT32;
                  case Decimal -> ColumnType.NUMBER;
                  case Null, Utf8, LargeUtf8, Utf8View, Duration -> ColumnType.TEXT;
                  case Binary, LargeBinary, BinaryView, FixedSizeBinary -> ColumnType.BINARY;
                  case Date -> ColumnType.DATE;
                  case Time -> ColumnType.TIME;
                  case Timestamp ->
                      ((ArrowType.Timestamp) type).getTimezone() == null
                          ? ColumnType.TIMESTAMP
                          : ColumnType.INSTANT;
                  case List, FixedSizeList, Struct, Map -> ColumnType.JSON;
                  default -> throw unsupported(field, "of the Arrow type " + type);
                });
  }

  /** Of the integers that are not a ColumnType, each fits the signed type of twice its width. */
  private static ColumnType holding(ArrowType.Int type) {
    return switch (type.getBitWidth()) {
      case 8 -> ColumnType.INT16;
      case 16 -> ColumnType.INT32;
      case 32 -> ColumnType.INT64;
      default -> ColumnType.NUMBER;
    };
  }

  private static @Nullable Object scalar(FieldVector vector, int row) {
    ArrowType type = vector.getField().getType();
    if (vector instanceof BaseIntVector integers && type instanceof ArrowType.Int integer) {
      long value = integers.getValueAsLong(row);
      return integer.getIsSigned() ? (Object) value : new BigInteger(Long.toUnsignedString(value));
    } else if (vector instanceof Float2Vector halves) {
      return halves.getValueAsFloat(row);
    } else if (type instanceof ArrowType.Date date) {
      return date.getUnit() == DateUnit.DAY
          ? LocalDate.ofEpochDay(vector.getDataBuffer().getInt(4L * row))
          : wholeDay(Instant.ofEpochMilli(vector.getDataBuffer().getLong(8L * row)));
    } else if (type instanceof ArrowType.Time time) {
      ArrowBuf data = vector.getDataBuffer();
      long value = time.getBitWidth() == 32 ? data.getInt(4L * row) : data.getLong(8L * row);
      return LocalTime.ofNanoOfDay(Duration.of(value, unit(time.getUnit())).toNanos());
    } else if (type instanceof ArrowType.Timestamp stamp) {
      Instant at =
          Instant.EPOCH.plus(vector.getDataBuffer().getLong(8L * row), unit(stamp.getUnit()));
      return stamp.getTimezone() == null ? LocalDateTime.ofInstant(at, ZoneOffset.UTC) : at;
    }
    Object value = vector.getObject(row);
    return value instanceof org.apache.arrow.vector.util.Text || value instanceof Duration
        ? value.toString()
        : value;
  }

  /** A date with a time of day stays an Instant, which a DATE then refuses. */
  private static Object wholeDay(Instant at) {
    return at.equals(at.truncatedTo(ChronoUnit.DAYS))
        ? LocalDate.ofInstant(at, ZoneOffset.UTC)
        : at;
  }

  private static ChronoUnit unit(TimeUnit unit) {
    return switch (unit) {
      case SECOND -> ChronoUnit.SECONDS;
      case MILLISECOND -> ChronoUnit.MILLIS;
      case MICROSECOND -> ChronoUnit.MICROS;
      case NANOSECOND -> ChronoUnit.NANOS;
    };
  }

  private static @Nullable Object plain(FieldVector vector, int row) {
    List<FieldVector> children = vector.getChildrenFromFields();
    if (vector.isNull(row)) {
      return null;
    } else if (vector instanceof BaseListVector list) {
      return IntStream.range(list.getElementStartIndex(row), list.getElementEndIndex(row))
          .mapToObj(i -> plain(children.get(0), i))
          .toList();
    } else if (vector instanceof StructVector) {
      return PlainJson.object(
          children.stream().map(FieldVector::getName).toList(),
          children.stream().map(child -> plain(child, row)).toList());
    }
    return scalar(vector, row);
  }

  private static OutfallException unsupported(Field field, String what) {
    return new OutfallException(
            ErrorCode.UNSUPPORTED, "column \"" + field.getName() + "\" is " + what)
        .during("take Arrow batches")
        .hint("Convert it to a ColumnType first.");
  }
}
