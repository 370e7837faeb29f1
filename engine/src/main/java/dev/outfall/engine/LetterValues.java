package dev.outfall.engine;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Special;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.Base64;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Reads the values of a dead letter's row as the types that its columns have now. */
final class LetterValues {
  private LetterValues() {}

  /** Refuses a value that does not fit as a bad row. */
  static @Nullable Object parse(@Nullable Object written, Field field) {
    if (written == null) {
      return null;
    }
    String text = written.toString();
    ColumnType type = ColumnType.of(field);
    for (Special special : Special.occursIn(type) ? Special.values() : new Special[0]) {
      if (special.toString().equals(text)) {
        return special;
      }
    }
    try {
      return switch (type) {
        case BOOLEAN -> Option.flag("", "").parse(text);
        case INT16, INT32, INT64, DECIMAL -> new BigDecimal(text);
        case NUMBER ->
            text.matches("NaN|-?Infinity") ? (Object) Double.valueOf(text) : new BigDecimal(text);
        case FLOAT32 -> Float.valueOf(text);
        case FLOAT64 -> Double.valueOf(text);
        case TEXT, JSON -> text;
        case BINARY -> Base64.getDecoder().decode(text);
        case UUID -> UUID.fromString(text);
        case DATE -> LocalDate.parse(text);
        case TIME -> LocalTime.parse(text);
        case TIMESTAMP -> LocalDateTime.parse(text.replace(' ', 'T'));
        case INSTANT -> OffsetDateTime.parse(text.replace(' ', 'T')).toInstant();
      };
    } catch (IllegalArgumentException | DateTimeException | OutfallException e) {
      throw new OutfallException(
          ErrorCode.BAD_ROW,
          "column \"%s\" is %s and cannot hold %s"
              .formatted(field.getName(), type, PlainJson.of(text)),
          e);
    }
  }
}
