package dev.outfall.formats.csv;

import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.Row;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Where the rows of an input begin, and what parts their cells. */
record Layout(byte delimiter, int skipLines) {
  private static final List<Byte> DELIMITERS =
      List.of((byte) ',', (byte) '\t', (byte) ';', (byte) '|');
  private static final int ROWS_TRIED = 50;
  // Excel reads and writes this line; spreadsheets may pad it with empty cells.
  private static final Pattern SEP_LINE = Pattern.compile("(?i)\"?sep=([\\t -~&&[^\"]])\"?\\1*");

  /** The widths of the first rows under one delimiter, and whether they could all be read. */
  private record Trial(
      byte delimiter, List<Integer> widths, List<Title.Line> lines, boolean sound) {
    int width() {
      return widths.isEmpty() ? 0 : widths.get(0);
    }

    boolean even() {
      return sound && widths.stream().allMatch(other -> other == width());
    }

    boolean partsMostRows() {
      return 2 * widths.stream().filter(other -> other > 1).count() > widths.size();
    }
  }

  static Layout detect(Head head, CsvSettings settings, Consumer<String> warnings)
      throws IOException {
    int skip = settings.skipLines().orElse(0);
    CsvTokenizer lines =
        new CsvTokenizer(head.lines(), CsvSettings.NO_QUOTE, CsvSettings.NO_QUOTE, 1);
    skip(lines, skip);
    Matcher sep = SEP_LINE.matcher(lines.next() ? lines.row().text(0) : "");
    Optional<Byte> known = settings.delimiter();
    if (sep.matches()) {
      known = Optional.of(known.orElse((byte) sep.group(1).charAt(0)));
      skip++;
    }
    List<Byte> candidates = known.map(List::of).orElse(DELIMITERS);
    if (settings.skipLines().isEmpty() && settings.header()) {
      skip = skipTitle(head, settings, candidates, skip, warnings);
    }
    if (known.isPresent()) {
      return new Layout(known.get(), skip);
    }
    List<Trial> trials = new ArrayList<>();
    for (byte delimiter : candidates) {
      trials.add(new Layout(delimiter, skip).tryOn(head, settings));
    }
    return new Layout(choose(trials, settings.likelyDelimiter(), warnings), skip);
  }

  /** Returns the number of lines above the header, of which some are known. */
  private static int skipTitle(
      Head head, CsvSettings settings, List<Byte> delimiters, int known, Consumer<String> warnings)
      throws IOException {
    Title.Line best = null;
    int untitledWidth = 0;
    for (byte delimiter : delimiters) {
      Trial trial = new Layout(delimiter, known).tryOn(head, settings);
      Title.Line header = Title.headerBelow(trial.lines).orElse(null);
      if (header == null && trial.even()) {
        untitledWidth = Math.max(untitledWidth, trial.width());
      } else if (header != null && (best == null || header.filled() > best.filled())) {
        best = header;
      }
    }
    if (best == null || best.cells().size() <= untitledWidth) {
      return known;
    }
    warnings.accept(
        "line %d is taken as the header, and what is above it as a title. The option skip-lines sets another."
            .formatted(best.number()));
    return (int) best.number() - 1;
  }

  CsvTokenizer tokenize(InputStream in, CsvSettings settings) throws IOException {
    CsvTokenizer tokenizer = new CsvTokenizer(in, delimiter, settings.quote(), 1);
    skip(tokenizer, skipLines);
    return tokenizer;
  }

  private static byte choose(List<Trial> trials, byte likely, Consumer<String> warnings) {
    List<Trial> ranked =
        trials.stream()
            .filter(trial -> trial.width() > 1)
            .sorted(
                Comparator.comparing((Trial trial) -> !trial.even())
                    .thenComparing(trial -> trial.delimiter != '\t' || likely != '\t')
                    .thenComparing(trial -> -trial.width()))
            .toList();
    if (ranked.isEmpty()) {
      trials.stream()
          .filter(trial -> trial.delimiter != likely && trial.partsMostRows())
          .findFirst()
          .ifPresent(
              trial ->
                  warnings.accept(
                      "the first line has one field, though most others hold "
                          + name(trial.delimiter)
                          + ". If it is a title, set the option skip-lines."));
      return likely;
    }
    byte best = ranked.get(0).delimiter;
    boolean settled = best == likely && best == '\t';
    if (ranked.size() > 1 && ranked.get(1).even() && !settled) {
      warnings.accept(
          "both %s and %s could be the delimiter, and %1$s is taken. The option delimiter sets it."
              .formatted(name(best), name(ranked.get(1).delimiter)));
    }
    return best;
  }

  private Trial tryOn(Head head, CsvSettings settings) throws IOException {
    CsvTokenizer tokenizer = tokenize(head.lines(), settings);
    Row row = tokenizer.row();
    List<Integer> widths = new ArrayList<>();
    List<Title.Line> lines = new ArrayList<>();
    try {
      while (widths.size() < ROWS_TRIED && tokenizer.next()) {
        if (!CsvReader.isBlankLine(row)) {
          widths.add(row.width());
          List<String> cells =
              IntStream.range(0, row.width()).mapToObj(c -> row.text(c).strip()).toList();
          lines.add(new Title.Line(row.line(), cells));
        }
      }
      return new Trial(delimiter, widths, lines, true);
    } catch (OutfallException e) {
      // The head may end inside quotes. A fault that is real is met again when the rows are read.
      return new Trial(
          delimiter, widths.isEmpty() ? List.of(row.width()) : widths, lines, widths.size() > 1);
    }
  }

  private static void skip(CsvTokenizer tokenizer, int lines) throws IOException {
    int skipped = 0;
    while (skipped < lines && tokenizer.skipLine()) {
      skipped++;
    }
  }

  private static String name(byte delimiter) {
    return delimiter == '\t' ? "tab" : "\"" + (char) delimiter + "\"";
  }
}
