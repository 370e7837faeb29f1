package dev.outfall.api;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** The Arrow types in which rows travel. A sink that maps these can take rows from any source. */
public enum ColumnType {
  BOOLEAN(0),
  INT16(2),
  INT32(4),
  INT64(8),
  FLOAT32(4),
  FLOAT64(8),
  /** Up to 38 digits, with the precision and scale of its field; see {@link #decimal}. */
  DECIMAL(16),
  /**
   * An exact number of any size and scale, as UTF-8: {@code -?(0|[1-9][0-9]*)(\.[0-9]+)?}, or
   * {@code NaN}, {@code Infinity} or {@code -Infinity}.
   */
  NUMBER(-1),
  /** Valid UTF-8. Also the form of a source's type that has no counterpart here. */
  TEXT(-1),
  /** One valid JSON value, as UTF-8. */
  JSON(-1),
  BINARY(-1),
  /** Sixteen bytes, in the order in which they are written. */
  UUID(16),
  /** Days since 1970-01-01. */
  DATE(4),
  /** Microseconds since midnight. */
  TIME(8),
  /** Microseconds since 1970-01-01T00:00 on a wall clock, in no zone. */
  TIMESTAMP(8),
  /** Microseconds since 1970-01-01T00:00Z. */
  INSTANT(8);

  /** The most digits that a DECIMAL holds. */
  public static final int MAX_PRECISION = 38;

  // Tells apart the types that share one Arrow type.
  private static final String METADATA_KEY = "outfall.type";

  private final int width;

  ColumnType(int width) {
    this.width = width;
  }

  /** Makes a field of this type. */
  public Field field(String name, boolean nullable) {
    Map<String, String> metadata = tagged() ? Map.of(METADATA_KEY, name()) : Map.of();
    return new Field(name, new FieldType(nullable, arrowType(), null, metadata), List.of());
  }

  /** Makes a DECIMAL field, whose scale lies between 0 and its precision. */
  public static Field decimal(String name, int precision, int scale, boolean nullable) {
    if (!isDecimal(precision, scale)) {
      throw new IllegalArgumentException("No DECIMAL(" + precision + "," + scale + "): use NUMBER");
    }
    ArrowType type = new ArrowType.Decimal(precision, scale, 128);
    return new Field(name, new FieldType(nullable, type, null), List.of());
  }

  /** Whether a DECIMAL can have this precision and scale. */
  public static boolean isDecimal(int precision, int scale) {
    return precision >= 1 && precision <= MAX_PRECISION && scale >= 0 && scale <= precision;
  }

  /** Returns the type of a field, and refuses a field of any other Arrow type. */
  public static ColumnType of(Field field) {
    return find(field)
        .orElseThrow(
            () ->
                new OutfallException(
                    ErrorCode.UNSUPPORTED,
                    "column \"%s\" has the Arrow type %s, which is not a ColumnType"
                        .formatted(field.getName(), field.getType())));
  }

  public static Optional<ColumnType> find(Field field) {
    ArrowType arrow = field.getType();
    if (field.getDictionary() != null) {
      return Optional.empty();
    }
    if (arrow instanceof ArrowType.Decimal decimal) {
      boolean fits =
          decimal.getBitWidth() == 128 && isDecimal(decimal.getPrecision(), decimal.getScale());
      return fits ? Optional.of(DECIMAL) : Optional.empty();
    }
    String tag = field.getMetadata().get(METADATA_KEY);
    for (ColumnType type : values()) {
      if (type != DECIMAL
          && (type.tagged() ? type.name().equals(tag) : tag == null)
          && type.arrowType().equals(arrow)) {
        return Optional.of(type);
      }
    }
    return Optional.empty();
  }

  /** Returns the bytes per value: 0 for a bit, -1 where it varies. */
  public int width() {
    return width;
  }

  private boolean tagged() {
    return this == NUMBER || this == JSON || this == UUID;
  }

  private ArrowType arrowType() {
    return switch (this) {
      case BOOLEAN -> ArrowType.Bool.INSTANCE;
      case INT16, INT32, INT64 -> new ArrowType.Int(width * 8, true);
      case FLOAT32 -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case FLOAT64 -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case DECIMAL -> throw new IllegalStateException("Use ColumnType.decimal to give the scale");
      case NUMBER, TEXT, JSON -> ArrowType.Utf8.INSTANCE;
      case BINARY -> ArrowType.Binary.INSTANCE;
      case UUID -> new ArrowType.FixedSizeBinary(width);
      case DATE -> new ArrowType.Date(DateUnit.DAY);
      case TIME -> new ArrowType.Time(TimeUnit.MICROSECOND, 64);
      case TIMESTAMP -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, null);
      case INSTANT -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
    };
  }
}
