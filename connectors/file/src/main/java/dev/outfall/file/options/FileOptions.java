package dev.outfall.file.options;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.formats.csv.CsvSyntax;
import dev.outfall.formats.notation.Notation;
import dev.outfall.formats.notation.NullWords;
import dev.outfall.formats.notation.ValueConventions;
import dev.outfall.formats.table.TableLayout;
import dev.outfall.storage.Storage;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** The options of the file source. */
public final class FileOptions {
  public static final Option<String> FORMAT =
      Option.choice(
          "format",
          "The format, where the name does not tell it. A pipe is ndjson unless this is set.",
          "csv",
          "tsv",
          "ndjson",
          "jsonl",
          "json",
          "parquet",
          "xlsx");
  public static final Option<Map<String, Field>> TYPES =
      Option.of(
          "types",
          "a list such as zip:text,amount:decimal(12,2), with the types " + TypeNames.ALL,
          "Sets the types of columns, which are otherwise inferred.",
          text -> TypeNames.parse(text));
  public static final Option<Charset> ENCODING =
      Option.of(
          "encoding",
          "an encoding such as utf-8, windows-1252 or utf-16le",
          "The encoding of input that has no byte order mark, if it is not UTF-8.",
          text -> Charset.forName(text.strip()));
  public static final Option<Byte> DELIMITER =
      Option.of(
          "delimiter",
          "one ASCII character, or tab",
          "What parts the fields of CSV. A comma, semicolon, tab or bar is detected.",
          text -> text.equalsIgnoreCase("tab") || text.equals("\\t") ? (byte) '\t' : ascii(text));
  static final Option<Byte> QUOTE =
      Option.of(
              "quote",
              "one ASCII character, or none",
              "What encloses a field of CSV.",
              text -> text.equalsIgnoreCase("none") ? CsvSyntax.NONE : ascii(text))
          .withDefault("\"");
  static final Option<Byte> ESCAPE =
      Option.of(
          "escape",
          "one ASCII character, or backslash",
          "What makes text of a quote, a delimiter or a line break in CSV.",
          text -> text.equalsIgnoreCase("backslash") ? (byte) '\\' : ascii(text));
  static final Option<String> COMMENT =
      Option.of(
          "comment",
          "up to 8 ASCII characters, such as # or //",
          "What begins a line of CSV that is passed over.",
          text -> matching(text, "[!-~][ -~]{0,7}"));
  static final Option<String> SHORT_ROWS =
      Option.choice(
              "short-rows",
              "Whether a row of CSV with too few fields is refused, or padded with NULLs.",
              "refuse",
              "pad")
          .withDefault("refuse");
  public static final Option<Integer> SKIP_ROWS =
      Option.integer("skip-rows", "The rows to pass over below the header, such as units.", 0, 100)
          .withDefault("0");
  public static final Option<Integer> SKIP_FOOTER =
      Option.integer(
          "skip-footer", "The lines to pass over at the end, such as totals.", 0, 10_000);
  public static final Option<CellRange> RANGE =
      Option.of(
          "range",
          "cells such as B3:F100, B3:F, B:F or B3",
          "The cells to read of each sheet. Their first row is the header.",
          CellRange::parse);
  public static final Option<String> RECORDS =
      Option.of(
          "records",
          "a path such as data.items",
          "Where the rows are in each JSON document.",
          text -> matching(text, "(?s).+"));
  static final Option<Boolean> FLATTEN =
      Option.flag("flatten", "Whether nested JSON objects become columns, with names joined by _.")
          .withDefault("false");
  public static final Option<String> LAST_LINE =
      Option.choice(
          "last-line",
          "Whether an incremental read waits for the end of a last line that has no line break, or reads it.",
          "wait",
          "read");
  public static final Option<String> ROTATION =
      Option.choice(
              "rotation",
              "Whether a file that takes the place of a rotated one is checked for being an edited copy, or trusted to be new.",
              "check",
              "trust")
          .withDefault("check");
  public static final Option<Integer> MAX_EXPANSION =
      Option.integer(
              "max-expansion",
              "How many times its own size a zip, workbook, .bz2 or .xz may unpack to, past 256 MiB.",
              1,
              Integer.MAX_VALUE)
          .withDefault("200");
  public static final Option<Boolean> HEADER =
      Option.flag("header", "Whether the first row names the columns.").withDefault("true");
  public static final Option<Integer> SKIP_LINES =
      Option.integer(
          "skip-lines", "The lines above the header. Without it, a title is detected.", 0, 10_000);
  public static final Option<Boolean> TRIM =
      Option.flag(
          "trim",
          "Whether text in CSV loses the spaces around it, unless it is in quotes. Without it, it does if the header has them at each delimiter.");
  static final Option<String> EMPTY_ROWS =
      Option.choice(
          "empty-rows",
          "Whether a row without any value is a row of NULLs. By default it is only in CSV of one column.",
          "keep",
          "skip");
  static final Option<String> DECIMAL =
      Option.choice(
          "decimal",
          "The decimal mark in CSV, which is otherwise detected per column.",
          "point",
          "comma");
  static final Option<String> DATE_ORDER =
      Option.choice(
          "date-order",
          "What 03/04/2024 means in CSV, where a column's other values do not tell.",
          "dmy",
          "mdy");
  public static final Option<List<String>> COLUMNS =
      Option.list("columns", "The columns to read from Parquet. The others are never fetched.");
  static final Option<String> NANOSECONDS =
      Option.choice(
              "nanoseconds",
              "Whether a column of Parquet with times finer than a microsecond is kept, as text, or truncated.",
              "keep",
              "truncate")
          .withDefault("keep");
  public static final Option<List<String>> NULL =
      Option.list(
          "null",
          "The words that are NULL in any column of CSV. Without it, NA, N/A, n/a, #N/A, null and NULL are,"
              + " except in text.");
  public static final Option<Duration> SETTLE_TIME =
      Option.duration(
              "settle-time",
              "How long a file must be left alone before an incremental read takes it.")
          .withDefault("1s");

  static final List<Option<?>> OF_TABLES =
      List.of(HEADER, SKIP_LINES, SKIP_ROWS, SKIP_FOOTER, EMPTY_ROWS, NULL, DATE_ORDER);
  static final List<Option<?>> OF_CSV =
      List.of(DELIMITER, QUOTE, ESCAPE, COMMENT, SHORT_ROWS, TRIM, DECIMAL);
  static final List<Option<?>> OF_JSON = List.of(RECORDS, FLATTEN);
  static final List<Option<?>> OF_TEXT = List.of(ENCODING, LAST_LINE);
  public static final List<Option<?>> OF_PARQUET = List.of(COLUMNS, NANOSECONDS);

  /** The options that apply to some formats only. */
  public static final List<Option<?>> BY_FORMAT =
      join(List.of(OF_TEXT, OF_TABLES, OF_CSV, OF_JSON, List.of(RANGE), OF_PARQUET));

  public static final List<Option<?>> ALL =
      join(
          List.of(
              List.of(FORMAT, TYPES),
              BY_FORMAT,
              List.of(MAX_EXPANSION, SETTLE_TIME, ROTATION),
              Storage.OPTIONS));

  private FileOptions() {}

  /** Returns the columns whose types the user has set, by name. */
  public static Map<String, Field> declaredTypes(Options options) {
    return options.find(TYPES).orElse(Map.of());
  }

  /** In a workbook text stays text, so no word is NULL unless the user names it. */
  public static ValueConventions conventions(Options options, Format format) {
    Optional<Notation> numbers =
        options
            .find(DECIMAL)
            .map(mark -> mark.equals("comma") ? Notation.DECIMAL_COMMA : Notation.DECIMAL_POINT);
    Optional<Notation> dates =
        options
            .find(DATE_ORDER)
            .map(order -> order.equals("dmy") ? Notation.DAY_FIRST : Notation.MONTH_FIRST);
    return new ValueConventions(
        options
            .find(NULL)
            .map(NullWords::of)
            .orElse(format == Format.XLSX ? NullWords.of(List.of()) : NullWords.USUAL),
        Stream.concat(numbers.stream(), dates.stream()).toList());
  }

  /** An exact read takes every row for data, as in a file that a program wrote. */
  public static TableLayout layout(Options options, boolean exact) {
    if (!options.get(HEADER)) {
      options.refuseInert(SKIP_ROWS, "there is no header");
    }
    return new TableLayout(
        options.get(HEADER),
        options.find(SKIP_LINES),
        options.get(SKIP_ROWS),
        options.find(SKIP_FOOTER),
        options
            .find(EMPTY_ROWS)
            .map("keep"::equals)
            .or(() -> Optional.of(true).filter(keep -> exact)));
  }

  public static boolean truncates(Options options) {
    return options.get(NANOSECONDS).equals("truncate");
  }

  static List<Option<?>> join(List<List<Option<?>>> lists) {
    return lists.stream().flatMap(List::stream).toList();
  }

  private static byte ascii(String text) {
    return (byte) matching(text, "[\\x00-\\x7F&&[^\\r\\n]]").charAt(0);
  }

  private static String matching(String text, String pattern) {
    if (!text.matches(pattern)) {
      throw new IllegalArgumentException("not of that form");
    }
    return text;
  }
}
