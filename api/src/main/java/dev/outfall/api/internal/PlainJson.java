package dev.outfall.api.internal;

import dev.outfall.api.Column;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes plain Java values as JSON, as runners do with nested ones. */
public final class PlainJson {
  private PlainJson() {}

  /**
   * Takes maps, lists and the values of {@link Column#value}. Numbers keep all their digits, times
   * are ISO 8601, bytes are Base64, and NaN and the infinities are strings.
   */
  public static String of(@Nullable Object value) {
    StringBuilder out = new StringBuilder();
    append(value, out);
    return out.toString();
  }

  /**
   * Pairs keys with values, for {@link #of}. Where the keys cannot name the members of an object,
   * as when one is null or comes twice, the result is a list of pairs.
   */
  public static Object object(
      List<? extends @Nullable Object> keys, List<? extends @Nullable Object> values) {
    Map<String, @Nullable Object> members = new LinkedHashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      Object key = keys.get(i);
      if (key != null && !(key instanceof Map) && !(key instanceof List)) {
        members.put(plain(key), values.get(i));
      }
    }
    return members.size() == keys.size()
        ? members
        : IntStream.range(0, keys.size())
            .mapToObj(i -> Arrays.asList(keys.get(i), values.get(i)))
            .toList();
  }

  public static void append(@Nullable Object value, StringBuilder out) {
    String comma = "";
    if (value instanceof Map<?, ?> map) {
      out.append('{');
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        appendString(plain(entry.getKey()), out.append(comma));
        append(entry.getValue(), out.append(':'));
        comma = ",";
      }
      out.append('}');
    } else if (value instanceof List<?> list) {
      out.append('[');
      for (Object element : list) {
        append(element, out.append(comma));
        comma = ",";
      }
      out.append(']');
    } else if (value == null || value instanceof Boolean || isFinite(value)) {
      out.append(plain(value));
    } else {
      appendString(plain(value), out);
    }
  }

  /** Returns a value's text without quotes. */
  public static String plain(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    }
    return value instanceof LocalTime time
        ? DateTimeFormatter.ISO_LOCAL_TIME.format(time)
        : String.valueOf(value);
  }

  /** Returns the same text for equal values, whatever their scale or zone. */
  public static String canonical(@Nullable Object value) {
    return plain(
        value instanceof BigDecimal number
            ? number.stripTrailingZeros()
            : value instanceof OffsetDateTime time ? time.toInstant() : value);
  }

  public static void appendString(String text, StringBuilder out) {
    out.append('"');
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      // Half of a surrogate pair would not survive as UTF-8.
      boolean alone =
          Character.isHighSurrogate(c)
              ? text.codePointAt(i) == c
              : Character.isLowSurrogate(c) && text.codePointBefore(i + 1) == c;
      // The replacement character is escaped so that a reader can tell it from a wrong encoding.
      if (c < ' ' || alone || c == '\uFFFD') {
        out.append("\\u").append(HexFormat.of().toHexDigits(c));
      } else {
        out.append(c == '"' || c == '\\' ? "\\" : "").append(c);
      }
    }
    out.append('"');
  }

  private static boolean isFinite(Object value) {
    boolean floating = value instanceof Double || value instanceof Float;
    return value instanceof Number number && (!floating || Double.isFinite(number.doubleValue()));
  }
}
