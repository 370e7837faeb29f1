package dev.outfall.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.formats.text.Scan;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One file of a table.
 *
 * @param partition the values of columns that its path holds for all of its rows; null for NULL
 */
record DataFile(StoredFile bytes, Map<String, @Nullable String> partition) {
  private static final String HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";
  private static final Pattern ESCAPES = Pattern.compile("(%\\p{XDigit}{2})++");

  /** Takes the partition from folders named {@code column=value}, from a position in the path. */
  static DataFile partitionedFrom(int start, StoredFile bytes) {
    Map<String, @Nullable String> partition = new LinkedHashMap<>();
    String[] steps = bytes.path().substring(start).split("/", -1);
    for (int i = 0; i < steps.length - 1; i++) {
      int equals = steps[i].indexOf('=');
      if (equals > 0) {
        String value = steps[i].substring(equals + 1);
        partition.put(
            unescape(steps[i].substring(0, equals)),
            value.equals(HIVE_NULL) ? null : unescape(value));
      }
    }
    return new DataFile(bytes, partition);
  }

  String path() {
    return bytes.path();
  }

  Optional<DataFile> again() {
    return bytes.again().map(now -> new DataFile(now, partition));
  }

  /** What is not escaped UTF-8 stays as it is written. */
  private static String unescape(String text) {
    return ESCAPES
        .matcher(text)
        .replaceAll(
            run -> {
              byte[] raw = HexFormat.of().parseHex(run.group().replace("%", ""));
              boolean valid = Scan.overUtf8(raw, 0, raw.length) == raw.length;
              return Matcher.quoteReplacement(valid ? new String(raw, UTF_8) : run.group());
            });
  }
}
