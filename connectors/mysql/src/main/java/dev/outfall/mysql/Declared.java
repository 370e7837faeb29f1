package dev.outfall.mysql;

import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A column's type as DDL spells it, taken apart.
 *
 * @param numbers what stands in brackets: a length, a precision and a scale, or digits of a second
 * @param labels those of an enum or a set
 * @param collation empty but for text
 */
record Declared(
    String base, List<Integer> numbers, List<String> labels, String sign, String collation) {

  /** The types whose values are checked and written alike. */
  enum Family {
    INTEGER("tinyint smallint mediumint int bigint"),
    YEAR("year"),
    BIT("bit"),
    DECIMAL("decimal"),
    FLOAT("float double"),
    TEXT("char varchar tinytext text mediumtext longtext"),
    LABELS("enum set"),
    JSON("json"),
    BYTES("binary varbinary tinyblob blob mediumblob longblob"),
    OPAQUE(
        "geometry point linestring polygon multipoint multilinestring multipolygon"
            + " geometrycollection geomcollection vector"),
    MOMENT("date datetime timestamp"),
    TIME("time"),
    PRINTED("uuid inet4 inet6");

    private final String bases;

    Family(String bases) {
      this.bases = bases;
    }
  }

  /** Text as the server prints it in DDL, which is with backslashes whatever the sql_mode. */
  static final Pattern PRINTED_TEXT =
      Pattern.compile("'(?:[^'\\\\]++|''|\\\\.)*+'", Pattern.DOTALL);

  private static final Pattern FORM =
      Pattern.compile(
          "(?<base>[a-z0-9]+)(?:\\((?:(?<numbers>\\d{1,5}(?:,\\d{1,2})?)|(?<labels>(?:%s,?)++))\\))?"
                  .formatted(PRINTED_TEXT)
              + "(?<sign>(?: unsigned)?(?: zerofill)?)(?: /\\*[^*]*\\*/)?"
              + "(?: CHARACTER SET [a-z0-9]+ COLLATE (?<collation>[a-z0-9_]+))?",
          Pattern.DOTALL);
  private static final Map<String, Integer> INTEGER_BITS =
      Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);
  private static final Map<String, Long> LARGE_BYTES =
      Map.of("tiny", 255L, "", 65_535L, "medium", 16_777_215L, "long", 4_294_967_295L);
  private static final Pattern ESCAPE = Pattern.compile("''|\\\\(.)", Pattern.DOTALL);

  /** Reads COLUMN_TYPE, with a character set and a collation behind it if it has them. */
  static Optional<Declared> parse(String text) {
    Matcher form = FORM.matcher(text);
    if (!form.matches() || familyOf(form.group("base")).isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Declared(
            form.group("base"),
            Stream.ofNullable(form.group("numbers"))
                .flatMap(list -> Stream.of(list.split(",", -1)))
                .map(Integer::valueOf)
                .toList(),
            Stream.ofNullable(form.group("labels"))
                .flatMap(list -> PRINTED_TEXT.matcher(list).results())
                .map(label -> unquote(label.group()))
                .toList(),
            form.group("sign"),
            Optional.ofNullable(form.group("collation")).orElse("")));
  }

  static Declared of(String base, Integer... numbers) {
    return new Declared(base, List.of(numbers), List.of(), "", "");
  }

  /** Returns the value of a match of {@link #PRINTED_TEXT}. */
  static String unquote(String printed) {
    return ESCAPE
        .matcher(printed.substring(1, printed.length() - 1))
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    switch (escape.group()) {
                      case "''" -> "'";
                      case "\\0" -> "\0";
                      case "\\n" -> "\n";
                      case "\\r" -> "\r";
                      case "\\Z" -> "\032";
                      default -> escape.group(1);
                    }));
  }

  Family family() {
    return familyOf(base).orElseThrow();
  }

  boolean is(String name) {
    return base.equals(name);
  }

  /** Whether it compares under a collation. */
  boolean collates() {
    return family() == Family.TEXT || family() == Family.LABELS;
  }

  /** Whether its values lie outside the row, so that an index takes only their beginning. */
  boolean isLarge() {
    return base.endsWith("text") || base.endsWith("blob");
  }

  /** Whether a label may differ from the catalog's, which has "?" for a character of four bytes. */
  boolean hidesLabels() {
    return characterBytes() == 4 && labels.stream().anyMatch(label -> label.contains("?"));
  }

  int number(int index) {
    return index < numbers.size() ? numbers.get(index) : 0;
  }

  String charset() {
    return collation.split("_", 2)[0];
  }

  /** Returns the most bytes that a character takes. */
  int characterBytes() {
    return !collates() || charset().matches("latin\\d|ascii|cp(125\\d|8\\d\\d)")
        ? 1
        : charset().equals("utf8mb3") ? 3 : 4;
  }

  /** Returns the most bytes that text or a binary string takes. */
  long bytes() {
    return isLarge()
        ? LARGE_BYTES.getOrDefault(base.substring(0, base.length() - 4), 0L)
        : (long) number(0) * characterBytes();
  }

  Declared collated(String other) {
    return new Declared(base, numbers, labels, sign, collates() ? other : "");
  }

  /** Whether it holds every value of another type, as far as can be told. */
  boolean holds(Declared other) {
    if (family() != other.family()) {
      boolean whole = other.family() == Family.INTEGER;
      return switch (family()) {
        case DECIMAL ->
            whole && number(0) - number(1) >= Math.ceil(other.valueBits() * Math.log10(2));
        case FLOAT -> whole && is("double") && numbers.isEmpty() && other.valueBits() <= 53;
        case TEXT ->
            isLarge()
                ? other.family() == Family.DECIMAL || whole || other.collates()
                : other.is("enum")
                    && other.labels.stream().allMatch(label -> label.length() <= number(0));
        default -> false;
      };
    }
    boolean signs = sign.isEmpty() || !other.sign.isEmpty();
    return switch (family()) {
      case INTEGER -> signs && valueBits() >= other.valueBits();
      case DECIMAL ->
          signs
              && number(1) >= other.number(1)
              && number(0) - number(1) >= other.number(0) - other.number(1);
      case FLOAT ->
          signs
              && (is("double") || other.is("float"))
              && (numbers.isEmpty()
                  || (number(1) >= other.number(1)
                      && !other.numbers.isEmpty()
                      && number(0) - number(1) >= other.number(0) - other.number(1)));
      case TEXT, BYTES ->
          (is("binary")
                  ? other.is("binary") && number(0) == other.number(0)
                  : !is("char") || other.is("char"))
              && (charset().equals(other.charset()) || charset().equals("utf8mb4"))
              && bytes() / characterBytes() >= other.bytes() / other.characterBytes();
      case LABELS -> is(other.base) && labels.containsAll(other.labels);
      default -> is(other.base) && number(0) >= other.number(0);
    };
  }

  /** Returns the type without its collation. */
  String bare() {
    String inside =
        Stream.concat(numbers.stream().map(String::valueOf), labels.stream().map(Sql::literal))
            .collect(joining(","));
    return base + (inside.isEmpty() ? "" : "(" + inside + ")") + sign;
  }

  /** Returns the type for DDL. Whatever text it was read from, this is one type and no more. */
  String sql() {
    return bare() + (collation.isEmpty() ? "" : " COLLATE " + collation);
  }

  int valueBits() {
    return INTEGER_BITS.getOrDefault(base, 64) - (sign.isEmpty() ? 1 : 0);
  }

  private static Optional<Family> familyOf(String base) {
    return Optional.ofNullable(Families.BY_BASE.get(base));
  }

  private static final class Families {
    static final Map<String, Family> BY_BASE = new HashMap<>();

    static {
      for (Family family : Family.values()) {
        Stream.of(family.bases.split(" ", -1)).forEach(base -> BY_BASE.put(base, family));
      }
    }
  }
}
