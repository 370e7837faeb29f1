package dev.outfall.jdbc.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.Expression;
import dev.outfall.jdbc.schema.Expression.Kind;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Writes an expression for another dialect, from its tree alone. It goes by the types that the
 * columns have there, and gives up wherever two dialects could come to different results.
 */
final class ExpressionWriter {
  private static final Set<Kind> LITERALS =
      Set.of(Kind.NULL, Kind.BOOLEAN, Kind.NUMBER, Kind.TEXT, Kind.BYTES);
  private static final DateTimeFormatter CLOCK = DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS");

  private final Syntax syntax;
  private final PlannedTable table;
  private boolean failed;

  private record Value(String sql, Sort sort) {}

  private ExpressionWriter(Syntax syntax, PlannedTable table) {
    this.syntax = syntax;
    this.table = table;
  }

  /** Returns SQL for a value that suits a column of some sort. */
  static Optional<String> write(Expression tree, Sort wanted, Syntax syntax, PlannedTable table) {
    ExpressionWriter writer = new ExpressionWriter(syntax, table);
    Value value = writer.write(tree, wanted);
    boolean fits =
        value.sort == wanted
            || (value.sort.isNumber() && wanted.isNumber() && value.sort.compareTo(wanted) < 0);
    return Optional.of(value.sql).filter(unused -> fits && !writer.failed);
  }

  /** Takes the sort that a literal is to have. */
  private Value write(Expression tree, Sort hint) {
    List<Expression> operands = tree.operands();
    return switch (tree.kind()) {
      case NULL -> new Value("NULL", hint);
      case BOOLEAN, NUMBER, TEXT, BYTES -> literal(tree, hint);
      case COLUMN ->
          table
              .column(tree.text())
              .map(column -> new Value(column.sql(), column.hasBlanks ? Sort.OTHER : column.sort))
              .orElseGet(this::fail);
      case LOGIC ->
          truth(
              only(operands.get(0), Sort.BOOLEAN)
                  + " "
                  + tree.text()
                  + " "
                  + only(operands.get(1), Sort.BOOLEAN));
      case NOT -> truth("NOT " + only(operands.get(0), Sort.BOOLEAN));
      case IS_NULL -> truth(write(operands.get(0), Sort.TEXT).sql + " IS NULL");
      case COMPARISON, IN -> compare(tree);
      case LIKE -> like(operands);
      case ARITHMETIC -> compute(tree);
      case CASE -> choose(operands, hint);
      case AS_TEXT -> new Value(only(operands.get(0), Sort.TEXT), Sort.TEXT);
      case AS_NUMBER -> {
        Value value = write(operands.get(0), Sort.DECIMAL);
        yield value.sort.isNumber() ? value : fail();
      }
      case COALESCE, NULLIF, ABS, ROUND -> {
        List<Value> values = alike(operands, hint);
        Sort sort = widest(values);
        require(
            switch (tree.kind()) {
              case ABS -> sort.isNumber() && values.size() == 1;
              // Floats round to the even digit in some dialects.
              case ROUND -> sort == Sort.DECIMAL && values.size() <= 2 && syntax.exactDecimals();
              default -> values.size() >= 2 && sort.hasEquality();
            });
        yield call(tree.kind(), values.stream().map(Value::sql).toList(), sort);
      }
      case CONCAT, LENGTH, LOWER, UPPER, TRIM -> {
        require(tree.kind() == Kind.CONCAT || operands.size() == 1);
        yield call(
            tree.kind(),
            operands.stream().map(each -> only(each, Sort.TEXT)).toList(),
            tree.kind() == Kind.LENGTH ? Sort.INTEGER : Sort.TEXT);
      }
      case NOW, NOW_IN_UTC, TODAY, NEW_UUID, UNKNOWN -> fail();
    };
  }

  private Value compare(Expression tree) {
    List<Value> values = alike(tree.operands(), Sort.DECIMAL);
    Sort sort = widest(values);
    // Each dialect sorts text in its own way.
    boolean equality = tree.kind() == Kind.IN || tree.text().matches("=|<>");
    require(equality ? sort.hasEquality() : sort.hasOrder());
    for (Expression operand : tree.operands()) {
      // MySQL compares text with a number by value, an enum by its place, and labels in any case.
      require(operand.kind() != Kind.NUMBER || sort.isNumber() || sort == Sort.BOOLEAN);
      require(operand.kind() != Kind.TEXT || sort != Sort.LABEL || isLabel(operand.text(), tree));
    }
    String rest = values.stream().skip(1).map(Value::sql).collect(joining(", "));
    return truth(
        values.get(0).sql
            + (tree.kind() == Kind.IN ? " IN (" + rest + ")" : " " + tree.text() + " " + rest));
  }

  private boolean isLabel(String text, Expression comparison) {
    return comparison
        .all()
        .filter(part -> part.kind() == Kind.COLUMN)
        .flatMap(part -> table.column(part.text()).stream())
        .flatMap(column -> column.source.meaning.stream())
        .anyMatch(meaning -> meaning.labels().contains(text));
  }

  /** Dialects differ in whether LIKE minds case, and in what escapes a wildcard. */
  private Value like(List<Expression> operands) {
    Expression pattern = operands.get(1);
    require(pattern.kind() == Kind.TEXT && pattern.text().matches("[^\\p{L}\\\\]*"));
    return truth(only(operands.get(0), Sort.TEXT) + " LIKE " + only(pattern, Sort.TEXT));
  }

  private Value compute(Expression tree) {
    List<Value> values = alike(tree.operands(), Sort.DECIMAL);
    Sort sort = widest(values);
    // A quotient has other digits in each dialect, and a division by zero other results.
    require(
        sort.isNumber()
            && (tree.text().matches("[-+*]")
                || (sort == (tree.text().equals("%") ? Sort.INTEGER : Sort.FLOAT)
                    && tree.operands().get(1).kind() == Kind.NUMBER)));
    require(sort != Sort.DECIMAL || syntax.exactDecimals());
    String left = sort == Sort.INTEGER ? syntax.widened(values.get(0).sql) : values.get(0).sql;
    return new Value("(" + left + " " + tree.text() + " " + values.get(1).sql + ")", sort);
  }

  private Value choose(List<Expression> operands, Sort hint) {
    int last = operands.size() - 1;
    if (last < 2 || last % 2 == 1) {
      return fail();
    }
    List<Value> results =
        alike(
            IntStream.rangeClosed(0, last)
                .filter(i -> i % 2 == 1 || i == last)
                .mapToObj(operands::get)
                .toList(),
            hint);
    StringBuilder sql = new StringBuilder("CASE");
    for (int i = 0; i < last; i += 2) {
      sql.append(" WHEN ")
          .append(only(operands.get(i), Sort.BOOLEAN))
          .append(" THEN ")
          .append(results.get(i / 2).sql);
    }
    return new Value(sql + " ELSE " + results.get(last / 2).sql + " END", widest(results));
  }

  /** Writes values that must be of one sort, which literals take from the others. */
  private List<Value> alike(List<Expression> operands, Sort hint) {
    Map<Expression, Value> others = new LinkedHashMap<>();
    operands.stream()
        .filter(each -> !LITERALS.contains(each.kind()))
        .forEach(each -> others.put(each, write(each, hint)));
    Sort sort = others.values().stream().findFirst().map(Value::sort).orElse(hint);
    List<Value> values =
        operands.stream()
            .map(
                each ->
                    others.containsKey(each) ? requireNonNull(others.get(each)) : write(each, sort))
            .toList();
    require(
        values.stream()
            .allMatch(value -> value.sort == sort || (value.sort.isNumber() && sort.isNumber())));
    return values;
  }

  private static Sort widest(List<Value> values) {
    return values.stream().map(Value::sort).max(Comparator.naturalOrder()).orElse(Sort.OTHER);
  }

  private Value literal(Expression tree, Sort sort) {
    String text = tree.text();
    if (tree.kind() == Kind.BYTES || sort == Sort.BYTES) {
      return tree.kind() == Kind.BYTES || text.isEmpty()
          ? new Value(syntax.bytes(text), Sort.BYTES)
          : fail();
    }
    String number = tree.kind() != Kind.BOOLEAN ? text : text.equals("true") ? "1" : "0";
    try {
      return switch (sort) {
        case BOOLEAN ->
            number.matches("[01tf]")
                ? new Value(number.matches("[1t]") ? "TRUE" : "FALSE", sort)
                : fail();
        case INTEGER, DECIMAL, FLOAT -> {
          BigDecimal value = new BigDecimal(number);
          require(Math.abs(value.scale()) < 400);
          yield failed
              ? fail()
              : new Value(value.toPlainString(), value.scale() <= 0 ? Sort.INTEGER : Sort.DECIMAL);
        }
        case DATE -> text(day(text), sort);
        case TIME -> text(time(text), sort);
        case TIMESTAMP, INSTANT -> {
          // Catalogs are read in UTC.
          String[] parts = text.replaceFirst("(Z|\\+00(:00)?)$", "").split("[ T]", 2);
          yield text(
              day(parts[0])
                  + " "
                  + time(parts.length > 1 ? parts[1] : "00:00")
                  + (sort == Sort.INSTANT ? syntax.utc() : ""),
              sort);
        }
        default -> {
          // SQLite stores 007 as the text 7, and 1e3 as 1000.0.
          require(tree.kind() != Kind.NUMBER || text.matches("0|-?[1-9]\\d{0,17}"));
          yield tree.kind() == Kind.BOOLEAN || sort == Sort.OTHER ? fail() : text(text, sort);
        }
      };
    } catch (NumberFormatException | DateTimeException e) {
      return fail();
    }
  }

  private String day(String text) {
    require(text.matches("(?!0000)\\d{4}-.*"));
    return LocalDate.parse(text).toString();
  }

  private static String time(String text) {
    LocalTime time = LocalTime.parse(text);
    return CLOCK.format(time).replace(".000000", "");
  }

  private Value text(String text, Sort sort) {
    require(text.indexOf('\0') < 0);
    return new Value(Sql.literal(text), sort);
  }

  private String only(Expression tree, Sort sort) {
    Value value = write(tree, sort);
    require(value.sort == sort);
    return value.sql;
  }

  private Value call(Kind function, List<String> arguments, Sort sort) {
    return syntax.call(function, arguments).map(sql -> new Value(sql, sort)).orElseGet(this::fail);
  }

  private static Value truth(String sql) {
    return new Value("(" + sql + ")", Sort.BOOLEAN);
  }

  private void require(boolean condition) {
    failed |= !condition;
  }

  private Value fail() {
    failed = true;
    return new Value("NULL", Sort.OTHER);
  }
}
