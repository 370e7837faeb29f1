package dev.outfall.mysql.sink;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.internal.ByteColumns;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Writes one column's values as fields of LOAD DATA. The server warns of a value that is too long
 * or out of range; what it would round, pad or reinterpret without a word is refused here.
 */
@FunctionalInterface
interface CellWriter {
  /**
   * Appends a value that is not null.
   *
   * @throws Unfit if the column would not hold it as it is
   */
  void write(Column column, int row, EncodedBuffer out);

  /** Whether a type's fields are hexadecimal, which keeps bytes from being read as characters. */
  static boolean isHex(Declared type) {
    return switch (type.family()) {
      case BYTES, OPAQUE, BIT -> true;
      default -> false;
    };
  }

  /**
   * Chooses the writer for a field and its column. The callback hears of a -0.0 that loses its
   * sign.
   */
  static CellWriter of(Field field, Declared type, boolean mariadb, Runnable signLost) {
    ColumnType from = ColumnType.of(field);
    boolean packedUuid = from == ColumnType.UUID && type.is(Kind.BINARY) && type.number(0) == 16;
    Optional<String> remedy = ByteColumns.remedy(field, type.kind().holdsBytes());
    if (remedy.isPresent() && !packedUuid) {
      String fault = from == ColumnType.BINARY ? "takes no bytes. " : "takes only bytes. ";
      return (column, row, out) -> {
        throw new Unfit(fault + remedy.get());
      };
    }
    return switch (type.family()) {
      case INTEGER, DECIMAL -> NumberCells.exact(field, type);
      case YEAR -> NumberCells::year;
      case BIT -> NumberCells::bits;
      case FLOAT -> NumberCells.approximate(from, type, mariadb, signLost);
      case MOMENT -> TimeCells.moment(from, type);
      case TIME -> TimeCells.time(from, type);
      case BYTES, OPAQUE -> StringCells.bytes(type);
      case TEXT, PRINTED -> StringCells.text(type);
      case LABELS -> StringCells.labels(type);
      case JSON -> StringCells::json;
    };
  }
}
