package dev.outfall.mysql.source;

import dev.outfall.jdbc.Sql;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.client.Wire;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Spells values so that the server compares them with their column, in that column's collation. */
final class Literals {
  private Literals() {}

  /** Takes a value as {@link #text} gives it. */
  static String of(MysqlType type, String text) {
    return switch (type.kind().family) {
      case INTEGER -> new BigDecimal(text).toPlainString();
      case BYTES, OPAQUE -> "X'" + HexFormat.of().formatHex(HexFormat.of().parseHex(text)) + "'";
      default ->
          switch (type.kind()) {
            case DECIMAL, YEAR, BIT -> new BigDecimal(text).toPlainString();
            case FLOAT, DOUBLE ->
                new BigDecimal(text).unscaledValue() + "e" + -new BigDecimal(text).scale();
            case TIME -> "CAST(" + Sql.literal(text) + " AS TIME(6))";
            default -> Sql.literal(text);
          };
    };
  }

  /** Returns a value of the current row as text that loses nothing, or null for NULL. */
  static @Nullable String text(Result result, int column, ValueForms forms) {
    if (result.length(column) < 0) {
      return null;
    }
    MysqlType type = result.columns().get(column).type();
    Packet in = result.value(column);
    if (type.kind().family == Kind.Family.INTEGER) {
      int width = result.length(column);
      return type.unsigned()
          ? Long.toUnsignedString(in.unsigned(width))
          : Long.toString(in.signed(width));
    } else if (type.kind().holdsBytes()) {
      return HexFormat.of().formatHex(in.bytes, in.at, in.end);
    }
    Object value =
        ResultDecoder.value(result, column, type.field("", true, type.kind().isDate()), forms);
    if (value instanceof BigDecimal exact) {
      return exact.toPlainString();
    }
    return value instanceof Float narrow ? Double.toString(narrow) : String.valueOf(value);
  }

  /** Returns the values of a SELECT that yields one row, or none, as {@link #text} does. */
  static List<@Nullable String> firstRow(Wire wire, String sql, ValueForms forms) {
    Result result = new Result(wire, forms.charsets, sql).run();
    List<@Nullable String> values = new ArrayList<>();
    while (result.next()) {
      for (int i = 0; i < result.columns().size(); i++) {
        values.add(text(result, i, forms));
      }
    }
    return values;
  }
}
