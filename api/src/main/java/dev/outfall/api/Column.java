package dev.outfall.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.internal.Internal;
import dev.outfall.api.internal.NestedJson;
import dev.outfall.api.internal.PlainJson;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Reads one Arrow vector without making objects. A getter's result for a null is undefined, so ask
 * {@link #isNull} first. Once the column is closed, which its batch does, reading it throws.
 */
public final class Column implements AutoCloseable {
  private static final ByteBuffer EMPTY = ByteBuffer.allocateDirect(0);

  private final FieldVector vector;
  private final Field field;
  private final ColumnType type;
  private final List<Column> children;
  private final int width;
  private final int size;
  private final int scale;
  private final boolean hasNulls;
  private final List<ArrowBuf> held = new ArrayList<>(3);
  private ByteBuffer validity;
  private ByteBuffer offsets;
  private ByteBuffer data;

  /** Takes ownership of a vector whose field has a {@link ColumnType}. */
  public Column(FieldVector vector) {
    this(vector, vector.getField());
  }

  /** Takes the field too, since Arrow gives the vectors within a list names of its own. */
  Column(FieldVector vector, Field field) {
    this.vector = vector;
    this.field = field;
    type = ColumnType.of(field);
    width = type.width();
    size = vector.getValueCount();
    scale = field.getType() instanceof ArrowType.Decimal d ? d.getScale() : 0;
    hasNulls = vector.getNullCount() > 0;
    validity = hold(vector.getValidityBuffer());
    offsets = width < 0 && type != ColumnType.STRUCT ? hold(vector.getOffsetBuffer()) : EMPTY;
    data = type.isNested() ? EMPTY : hold(vector.getDataBuffer());
    children = type.isNested() ? readChildren() : List.of();
  }

  public String name() {
    return field.getName();
  }

  public ColumnType type() {
    return type;
  }

  public int size() {
    return size;
  }

  /** Returns the digits after the point of a DECIMAL. */
  public int scale() {
    return scale;
  }

  public boolean hasNulls() {
    return hasNulls;
  }

  public boolean isNull(int row) {
    return (validity.get(row >> 3) & (1 << (row & 7))) == 0;
  }

  public boolean getBoolean(int row) {
    return (data.get(row >> 3) & (1 << (row & 7))) != 0;
  }

  /** Reads any integer, a DATE, a time, or the bits of a float. */
  public long getLong(int row) {
    return switch (width) {
      case 8 -> data.getLong(row << 3);
      case 4 -> data.getInt(row << 2);
      case 2 -> data.getShort(row << 1);
      default -> throw new IllegalStateException(type + " is not read as a long");
    };
  }

  /**
   * Reads several rows as {@link #getLong} does; of a DECIMAL, each value's lower and upper half.
   */
  public void getLongs(int from, int count, long[] target) {
    if (width >= 8) {
      int each = width >> 3;
      data.asLongBuffer().get(from * each, target, 0, count * each);
    } else if (width == 4) {
      for (int i = 0; i < count; i++) {
        target[i] = data.getInt((from + i) << 2);
      }
    } else {
      for (int i = 0; i < count; i++) {
        target[i] = getLong(from + i);
      }
    }
  }

  public float getFloat(int row) {
    return data.getFloat(row << 2);
  }

  /** Reads a FLOAT64, or widens a FLOAT32. */
  public double getDouble(int row) {
    return width == 4 ? getFloat(row) : data.getDouble(row << 3);
  }

  /** Reads the upper 64 bits of a DECIMAL's unscaled value. */
  public long getDecimalHigh(int row) {
    return data.getLong((row << 4) + 8);
  }

  /** Reads the lower 64 bits: the whole value when the upper ones equal {@code low >> 63}. */
  public long getDecimalLow(int row) {
    return data.getLong(row << 4);
  }

  /**
   * Returns the elements of a LIST, the fields of a STRUCT, or the keys and the values of a MAP. A
   * struct's have its rows. They are closed with this column.
   */
  public List<Column> children() {
    return children;
  }

  /**
   * Returns where a row of a LIST or a MAP begins in its {@link #children}. It ends where the next
   * begins, which may be asked after the last row too.
   */
  public int offset(int row) {
    return offsets.getInt(row << 2);
  }

  /**
   * Returns the bytes in a NUMBER, TEXT, JSON, BINARY or UUID, or the entries of a LIST or a MAP.
   */
  public int length(int row) {
    return start(row + 1) - start(row);
  }

  /** Copies the {@link #length} bytes of a value. */
  public void copyTo(int row, byte[] target, int offset) {
    copyTo(row, 1, target, offset);
  }

  /** Copies the bytes of several values, which lie back to back. */
  public void copyTo(int from, int count, byte[] target, int offset) {
    int start = start(from);
    data.get(start, target, offset, start(from + count) - start);
  }

  /** Copies some of the bytes that all values have together, as {@link #getStarts} counts them. */
  @Internal
  public void copyRange(int start, int length, byte[] target, int offset) {
    data.get(start, target, offset, length);
  }

  /** Reads where the bytes of several values begin, and then where those of the last one end. */
  public void getStarts(int from, int count, int[] target) {
    if (width > 0) {
      Arrays.setAll(target, i -> (from + i) * width);
    } else {
      offsets.asIntBuffer().get(from, target, 0, count + 1);
    }
  }

  public byte[] getBytes(int row) {
    byte[] bytes = new byte[length(row)];
    copyTo(row, bytes, 0);
    return bytes;
  }

  /** Reads a NUMBER, TEXT or JSON, or a nested value as JSON. */
  public String getString(int row) {
    return type.isNested() ? NestedJson.of(field, value(row)) : new String(getBytes(row), UTF_8);
  }

  /** Returns the special value in a row that is not null, or null for an ordinary value. */
  public @Nullable Special special(int row) {
    return switch (type) {
      case DECIMAL -> getDecimalHigh(row) == Long.MIN_VALUE ? Special.NAN : null;
      case DATE -> ofMoment(getLong(row), Integer.MAX_VALUE);
      case TIMESTAMP, INSTANT -> ofMoment(getLong(row), Long.MAX_VALUE);
      case TIME -> getLong(row) == Special.MICROS_PER_DAY ? Special.END_OF_DAY : null;
      default -> null;
    };
  }

  /** Returns the rows that hold a {@link Special}, in order. */
  public IntStream specialRows() {
    return IntStream.iterate(nextSpecial(0), row -> row < size, row -> nextSpecial(row + 1));
  }

  private int nextSpecial(int from) {
    int row = Special.occursIn(type) ? from : size;
    // Most rows are passed over by one comparison.
    if (type == ColumnType.DATE) {
      while (row < size && Math.abs((long) data.getInt(row << 2)) < Integer.MAX_VALUE) {
        row++;
      }
    } else if (type == ColumnType.DECIMAL) {
      while (row < size && getDecimalHigh(row) != Long.MIN_VALUE) {
        row++;
      }
    }
    while (row < size && (special(row) == null || isNull(row))) {
      row++;
    }
    return row;
  }

  /**
   * Returns a value as an object, which is simple but slow: a Boolean, Short, Integer, Long, Float,
   * Double, BigDecimal, String, byte[], UUID, LocalDate, LocalTime, LocalDateTime, Instant or
   * {@link Special}. A NUMBER that is not finite is a Double.
   *
   * <p>A LIST is a List, and a STRUCT is a Map by name. A MAP is a Map, or a List of pairs if a key
   * comes twice. JSON within any of them is a CharSequence.
   */
  public @Nullable Object value(int row) {
    return isNull(row) ? null : JavaValues.read(this, row);
  }

  /**
   * Returns a value as text that loses nothing, which is as slow as {@link #value}: numbers with
   * all their digits, times as in ISO 8601, bytes as Base64, and nested values as JSON.
   */
  public @Nullable String text(int row) {
    return isNull(row) ? null : type.isNested() ? getString(row) : PlainJson.plain(value(row));
  }

  /** Returns the size of the values in memory. */
  public long bytes() {
    return vector.getBufferSize();
  }

  /** Returns the same memory under another field of the same type. Each is closed on its own. */
  public Column shareAs(Field other) {
    FieldVector twin = other.createVector(vector.getAllocator());
    loadInto(twin);
    return new Column(twin, other);
  }

  public Field field() {
    return field;
  }

  FieldVector vector() {
    return vector;
  }

  @Override
  public void close() {
    release();
    vector.close();
  }

  /** Returns the vectors of a column's {@link #children}. */
  static List<FieldVector> childrenOf(FieldVector vector) {
    List<FieldVector> inner = vector.getChildrenFromFields();
    return vector instanceof MapVector ? inner.get(0).getChildrenFromFields() : inner;
  }

  private List<Column> readChildren() {
    List<FieldVector> vectors = childrenOf(vector);
    List<Field> fields = ColumnType.children(field);
    return IntStream.range(0, fields.size())
        .mapToObj(i -> new Column(vectors.get(i), fields.get(i)))
        .toList();
  }

  private void loadInto(FieldVector twin) {
    if (size == 0) {
      return;
    }
    twin.loadFieldBuffers(new ArrowFieldNode(size, vector.getNullCount()), held);
    if (type == ColumnType.MAP) {
      loadEntries(twin, children.get(0).size);
    }
    for (int i = 0; i < children.size(); i++) {
      children.get(i).loadInto(childrenOf(twin).get(i));
    }
  }

  /** Sizes the struct that Arrow has between a map and its keys and values, which is never null. */
  static void loadEntries(FieldVector map, int count) {
    if (count > 0) {
      map.getChildrenFromFields()
          .get(0)
          .loadFieldBuffers(new ArrowFieldNode(count, 0), List.of(map.getAllocator().getEmpty()));
    }
  }

  private void release() {
    validity = EMPTY;
    offsets = EMPTY;
    data = EMPTY;
    held.forEach(ArrowBuf::close);
    held.clear();
    children.forEach(Column::release);
  }

  private int start(int row) {
    return width > 0 ? row * width : offsets.getInt(row << 2);
  }

  // A reference of our own keeps the view valid even if someone resizes or closes the vector.
  private ByteBuffer hold(ArrowBuf buffer) {
    buffer.getReferenceManager().retain();
    held.add(buffer);
    return view(buffer);
  }

  static ByteBuffer view(ArrowBuf buffer) {
    int length = (int) Math.min(buffer.capacity(), Integer.MAX_VALUE);
    return buffer.nioBuffer(0, length).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static @Nullable Special ofMoment(long value, long greatest) {
    if (value == greatest) {
      return Special.INFINITY;
    } else if (value == -greatest) {
      return Special.ZERO_DATE;
    }
    return value == ~greatest ? Special.NEGATIVE_INFINITY : null;
  }
}
