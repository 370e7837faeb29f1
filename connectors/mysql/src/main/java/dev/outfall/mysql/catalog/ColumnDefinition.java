package dev.outfall.mysql.catalog;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.jdbc.schema.SqlText;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A column as DDL defines it.
 *
 * @param declared its type, with the limits that the column's own lacks
 * @param words what follows its type, less what stands in brackets
 */
public record ColumnDefinition(MysqlColumn column, Declared declared, List<String> words) {
  private static final Pattern NUMBER = Pattern.compile("[-+]?[0-9]+(\\.[0-9]+)?");
  // Every character set has these, and no type drops them from a value's end.
  private static final Pattern PLAIN = Pattern.compile("([ -?A-Z_a-z]*[!-?A-Z_a-z])?");

  /** Says that only the server knows what the earlier rows hold. */
  public static final class NotConstant extends Exception {
    private static final long serialVersionUID = 1L;
  }

  /** Is empty for a type that is not known here. */
  public static Optional<ColumnDefinition> read(SqlText sql) {
    String name = sql.name();
    Optional<Declared> type = Declared.read(sql);
    List<String> words = new ArrayList<>();
    while (sql.hasMore()) {
      words.add(sql.peek());
      if (sql.sees("(")) {
        sql.bracketed();
      } else {
        sql.next();
      }
    }
    // Of NULL and NOT NULL, the last counts.
    boolean required = false;
    for (int i = 1; i < words.size(); i++) {
      if (is(words.get(i), "NULL") && !is(words.get(i - 1), "DEFAULT", "SET")) {
        required = is(words.get(i - 1), "NOT");
      }
    }
    boolean nullable = !required;
    return type.filter(
            unused -> words.stream().noneMatch(word -> is(word, "BINARY", "BYTE", "COMPRESSED")))
        .map(
            known ->
                new ColumnDefinition(
                    new MysqlColumn(name, MysqlType.of(known), nullable), known, words));
  }

  /** Whether numbers in brackets narrow its type, as in {@code double(5,2)} or {@code text(10)}. */
  public boolean hasHiddenLimits() {
    return (declared.family() == Kind.Family.FLOAT && declared.numbers().size() == 2)
        || (declared.isLarge() && !declared.numbers().isEmpty());
  }

  /** Whether the server works out its values. AUTO_INCREMENT replaces each NULL and 0. */
  public boolean isComputed() {
    return has("AS", "SERIAL", "AUTO_INCREMENT");
  }

  /** Puts a column where this says, or else at some place. */
  public void place(MysqlColumn placed, List<MysqlColumn> columns, int otherwise) {
    int after = indexOf("AFTER");
    int place =
        after < 0
            ? has("FIRST") ? 0 : otherwise
            : MysqlColumn.find(columns, SqlText.unquote(word(after + 1)))
                    .map(columns::indexOf)
                    .orElse(otherwise - 1)
                + 1;
    columns.add(place, placed);
  }

  /** Returns what rows hold that were there before the column. */
  public Optional<Object> earlierValue(Field field) throws NotConstant {
    MysqlType type = column.type();
    int at = indexOf("DEFAULT");
    // A TIMESTAMP that does not say NULL may be NOT NULL, with the time of the change.
    if (isComputed()
        || (type.kind() == Kind.TIMESTAMP && !has("NULL"))
        || words.stream().filter(word -> is(word, "DEFAULT")).count() > 1) {
      throw new NotConstant();
    } else if (at < 0 ? column.nullable() : is(word(at + 1), "NULL")) {
      return Optional.empty();
    }
    Object value = value(at < 0 ? implied(type) : constant(at + 1), type);
    Object held = ColumnBuilder.valueOf(field, out -> out.put(value), () -> "\0");
    if ("\0".equals(held)) {
      throw new NotConstant();
    }
    return Optional.ofNullable(held);
  }

  private static String implied(MysqlType type) {
    return type.kind() == Kind.ENUM ? type.labels().get(0) : type.kind().collates() ? "" : "0";
  }

  private String constant(int at) throws NotConstant {
    String first = word(at);
    if (SqlText.isText(first) && !SqlText.isText(word(at + 1))) {
      return SqlText.unquote(first);
    } else if (is(first, "TRUE", "FALSE")) {
      return is(first, "TRUE") ? "1" : "0";
    }
    String number = is(first, "-", "+") ? first + word(at + 1) : first;
    if (!NUMBER.matcher(number).matches() || column.type().kind().collates()) {
      throw new NotConstant();
    }
    return number;
  }

  /** Takes only what the server surely stores as it is written. */
  private static Object value(String text, MysqlType type) throws NotConstant {
    Kind kind = type.kind();
    try {
      if ((kind.family == Kind.Family.INTEGER || kind == Kind.DECIMAL)
          && NUMBER.matcher(text).matches()) {
        return new BigDecimal(text).setScale(type.scale());
      } else if ((kind == Kind.DOUBLE || kind == Kind.FLOAT)
          && text.matches("0|-?[1-9][0-9]{0,5}")) {
        return kind == Kind.FLOAT ? (Object) Float.valueOf(text) : (Object) Double.valueOf(text);
      } else if (kind.collates()
          && PLAIN.matcher(text).matches()
          && (!kind.hasLabels() || type.labels().contains(text))) {
        return text;
      } else if (kind == Kind.DATE) {
        return LocalDate.parse(text);
      } else if (kind == Kind.DATETIME && !text.contains(".")) {
        return LocalDateTime.parse(text.replace(' ', 'T'));
      }
    } catch (ArithmeticException | DateTimeParseException e) {
      throw new NotConstant();
    }
    throw new NotConstant();
  }

  private boolean has(String... any) {
    return indexOf(any) >= 0;
  }

  private int indexOf(String... any) {
    return IntStream.range(0, words.size())
        .filter(i -> is(words.get(i), any))
        .findFirst()
        .orElse(-1);
  }

  private String word(int index) {
    return index < words.size() ? words.get(index) : "";
  }

  private static boolean is(String word, String... any) {
    return Stream.of(any).anyMatch(word::equalsIgnoreCase);
  }
}
