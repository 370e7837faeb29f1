package dev.outfall.file;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.csv.CsvFormat;
import dev.outfall.formats.csv.CsvSettings;
import dev.outfall.formats.json.JsonReader;
import dev.outfall.formats.text.TextFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The formats that are read, and the endings of names that tell them. */
enum Format {
  CSV,
  TSV,
  JSON,
  PARQUET;

  private static final Pattern ENDING =
      Pattern.compile("(?i)(?:\\.(csv|tsv|ndjson|jsonl|json|parquet|txt))?(?:\\.(?:gz|zst))?$");

  /** Returns the format that the option sets, else the one that the name tells. */
  static Optional<Format> of(String fileName, Options options) {
    return options.find(FileOptions.FORMAT).map(Format::of).or(() -> named(fileName));
  }

  static Optional<Format> named(String fileName) {
    return Optional.ofNullable(ending(fileName).group(1))
        .filter(word -> !word.equalsIgnoreCase("txt"))
        .map(Format::of);
  }

  private static Format of(String word) {
    String name = word.toUpperCase(Locale.ROOT);
    return name.contains("JSON") ? JSON : valueOf(name);
  }

  /** Whether files of the two can be one table. */
  boolean isLike(Format other) {
    return this == other || (this == CSV && other == TSV) || (this == TSV && other == CSV);
  }

  /** Returns a file's name without the ending. */
  static String stem(String fileName) {
    int end = ending(fileName).start();
    return end == 0 ? fileName : fileName.substring(0, end);
  }

  /** Makes what reads one input, and refuses options that do not apply to it. */
  TextFormat configure(Options options, boolean tolerant) {
    if (this == JSON) {
      FileOptions.CSV_ONLY.forEach(option -> options.refuseInert(option, "the input is JSON"));
      return (utf8, warnings) -> new JsonReader(utf8, tolerant);
    }
    CsvSettings settings =
        new CsvSettings(
            options.find(FileOptions.DELIMITER),
            (byte) (this == TSV ? '\t' : ','),
            options.get(FileOptions.QUOTE),
            options.get(FileOptions.HEADER),
            options.find(FileOptions.SKIP_LINES),
            options.find(FileOptions.TRIM),
            options.get(FileOptions.EMPTY_ROWS).equals("keep"));
    if (settings.delimiter().orElse(settings.likelyDelimiter()) == settings.quote()) {
      throw new OutfallException(ErrorCode.USAGE, "the delimiter and the quote are the same")
          .hint("Change the option delimiter or the option quote.");
    }
    return new CsvFormat(settings, tolerant);
  }

  private static Matcher ending(String fileName) {
    Matcher ending = ENDING.matcher(fileName);
    if (!ending.find()) {
      throw new IllegalStateException("The empty ending matches any name");
    }
    return ending;
  }
}
