package dev.outfall.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.internal.PlainJson;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.FieldVector;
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
  private final ColumnType type;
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
    this.vector = vector;
    type = ColumnType.of(vector.getField());
    width = type.width();
    size = vector.getValueCount();
    scale = vector.getField().getType() instanceof ArrowType.Decimal d ? d.getScale() : 0;
    hasNulls = vector.getNullCount() > 0;
    validity = hold(vector.getValidityBuffer());
    offsets = vector instanceof BaseVariableWidthVector ? hold(vector.getOffsetBuffer()) : EMPTY;
    data = hold(vector.getDataBuffer());
  }

  public String name() {
    return vector.getName();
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

  /** Returns the bytes in a NUMBER, TEXT, JSON, BINARY or UUID. */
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

  public String getString(int row) {
    return new String(getBytes(row), UTF_8);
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

  /**
   * Returns a value as an object, which is simple but slow: a Boolean, Short, Integer, Long, Float,
   * Double, BigDecimal, String, byte[], UUID, LocalDate, LocalTime, LocalDateTime, Instant or
   * {@link Special}. A NUMBER that is not finite is a Double.
   */
  public @Nullable Object value(int row) {
    return isNull(row) ? null : JavaValues.read(this, row);
  }

  /**
   * Returns a value as text that loses nothing, which is as slow as {@link #value}: numbers with
   * all their digits, times as in ISO 8601, and bytes as Base64.
   */
  public @Nullable String text(int row) {
    return isNull(row) ? null : PlainJson.plain(value(row));
  }

  /** Returns the size of the values in memory. */
  public long bytes() {
    return vector.getBufferSize();
  }

  /** Returns the same memory under another field of the same type. Each is closed on its own. */
  public Column shareAs(Field field) {
    FieldVector twin = field.createVector(vector.getAllocator());
    if (size > 0) {
      twin.loadFieldBuffers(new ArrowFieldNode(size, vector.getNullCount()), held);
    }
    return new Column(twin);
  }

  public Field field() {
    return vector.getField();
  }

  FieldVector vector() {
    return vector;
  }

  @Override
  public void close() {
    validity = EMPTY;
    offsets = EMPTY;
    data = EMPTY;
    held.forEach(ArrowBuf::close);
    held.clear();
    vector.close();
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
