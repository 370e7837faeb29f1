package dev.outfall.file;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.formats.csv.CsvSettings;
import dev.outfall.formats.text.Conventions;
import dev.outfall.formats.text.Notation;
import dev.outfall.formats.text.NullWords;
import dev.outfall.storage.Storage;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** The options of the file source. */
final class FileOptions {
  static final Option<String> FORMAT =
      Option.choice(
          "format",
          "The format, where the name does not tell it. A pipe is ndjson unless this is set.",
          "csv",
          "tsv",
          "ndjson",
          "jsonl",
          "json",
          "parquet");
  static final Option<Map<String, Field>> TYPES =
      Option.of(
          "types",
          "a list such as zip:text,amount:decimal(12,2), with the types " + TypeNames.ALL,
          "Sets the types of columns, which are otherwise inferred.",
          text -> TypeNames.parse(text));
  static final Option<Charset> ENCODING =
      Option.of(
          "encoding",
          "an encoding such as utf-8, windows-1252 or utf-16le",
          "The encoding of input that has no byte order mark, if it is not UTF-8.",
          text -> Charset.forName(text.strip()));
  static final Option<Byte> DELIMITER =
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
              text -> text.equalsIgnoreCase("none") ? CsvSettings.NO_QUOTE : ascii(text))
          .withDefault("\"");
  static final Option<Boolean> HEADER =
      Option.flag("header", "Whether the first row of CSV names the columns.").withDefault("true");
  static final Option<Integer> SKIP_LINES =
      Option.integer(
          "skip-lines",
          "The lines above the header of CSV. Without it, a title is detected.",
          0,
          10_000);
  static final Option<Boolean> TRIM =
      Option.flag(
          "trim",
          "Whether text in CSV loses the spaces around it, unless it is in quotes. Without it, it does if the header has them at each delimiter.");
  static final Option<String> EMPTY_ROWS =
      Option.choice("empty-rows", "What becomes of a row of CSV without any value.", "keep", "skip")
          .withDefault("keep");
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
  static final Option<List<String>> COLUMNS =
      Option.list("columns", "The columns to read from Parquet. The others are never fetched.");
  static final Option<String> NANOSECONDS =
      Option.choice(
              "nanoseconds",
              "Whether a column of Parquet with times finer than a microsecond is kept, as text, or truncated.",
              "keep",
              "truncate")
          .withDefault("keep");
  static final Option<List<String>> NULL =
      Option.list(
          "null",
          "The words that are NULL in any column of CSV. Without it, NA, N/A, n/a, #N/A, null and NULL are,"
              + " except in text.");
  static final Option<Duration> SETTLE_TIME =
      Option.duration(
              "settle-time",
              "How long a file must be left alone before an incremental read takes it.")
          .withDefault("1s");

  static final List<Option<?>> CSV_ONLY =
      List.of(DELIMITER, QUOTE, HEADER, SKIP_LINES, TRIM, EMPTY_ROWS, NULL, DECIMAL, DATE_ORDER);
  static final List<Option<?>> TEXT_ONLY = join(List.of(List.of(ENCODING), CSV_ONLY));
  static final List<Option<?>> PARQUET_ONLY = List.of(COLUMNS, NANOSECONDS);
  static final List<Option<?>> ALL =
      join(
          List.of(
              List.of(FORMAT, TYPES),
              TEXT_ONLY,
              PARQUET_ONLY,
              List.of(SETTLE_TIME),
              Storage.OPTIONS));

  private FileOptions() {}

  static Conventions conventions(Options options) {
    Optional<Notation> numbers =
        options
            .find(DECIMAL)
            .map(mark -> mark.equals("comma") ? Notation.DECIMAL_COMMA : Notation.DECIMAL_POINT);
    Optional<Notation> dates =
        options
            .find(DATE_ORDER)
            .map(order -> order.equals("dmy") ? Notation.DAY_FIRST : Notation.MONTH_FIRST);
    return new Conventions(
        options.find(NULL).map(NullWords::of).orElse(NullWords.USUAL),
        Stream.concat(numbers.stream(), dates.stream()).toList());
  }

  static boolean truncates(Options options) {
    return options.get(NANOSECONDS).equals("truncate");
  }

  private static List<Option<?>> join(List<List<Option<?>>> lists) {
    return lists.stream().flatMap(List::stream).toList();
  }

  private static byte ascii(String text) {
    if (!text.matches("[\\x00-\\x7F&&[^\\r\\n]]")) {
      throw new IllegalArgumentException("not one ASCII character");
    }
    return (byte) text.charAt(0);
  }
}
