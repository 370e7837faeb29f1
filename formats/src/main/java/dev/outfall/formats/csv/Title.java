package dev.outfall.formats.csv;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds the lines that a report or a spreadsheet puts above its header. */
final class Title {
  static final int MOST_LINES = 20;

  private static final Pattern VALUE = Pattern.compile("[-+(\\p{Sc}]*[.,]?\\d[^\\p{L}]*");

  /** One row of the input's start, as cells without the spaces around them. */
  record Line(long number, List<String> cells) {
    long filled() {
      return cells.stream().filter(cell -> !cell.isEmpty()).count();
    }
  }

  private Title() {}

  /**
   * Returns the header, if a title stands above it. Rows would be lost by a wrong guess, so it
   * takes an empty line between the two, or numbers below names.
   */
  static Optional<Line> headerBelow(List<Line> lines) {
    List<Line> filled = lines.stream().filter(line -> line.filled() > 0).toList();
    for (int i = 1; i < filled.size() - 1 && filled.get(i).number <= MOST_LINES + 1; i++) {
      Line header = filled.get(i);
      List<Line> above = filled.subList(0, i);
      List<Line> below = filled.subList(i + 1, filled.size());
      int width = header.cells.size();
      if (width < 2
          || header.filled() < Math.max(2, width - 1)
          || header.cells.stream().anyMatch(Title::isValue)
          || below.stream().anyMatch(row -> row.cells.size() != width)) {
        continue;
      }
      boolean gap = above.get(i - 1).number + 1 < header.number;
      boolean numbers = below.stream().anyMatch(row -> row.cells.stream().anyMatch(Title::isValue));
      boolean single =
          above.stream().allMatch(line -> line.filled() == 1 && !isCorner(line, width));
      boolean narrow = above.stream().allMatch(line -> line.filled() < header.filled());
      if ((single && (gap || numbers)) || (narrow && gap && numbers)) {
        return Optional.of(header);
      }
    }
    return Optional.empty();
  }

  /** Whether it is a header that leaves its first column unnamed, as data frames do. */
  private static boolean isCorner(Line line, int width) {
    return width == 2 && line.cells.size() == 2 && line.cells.get(0).isEmpty();
  }

  private static boolean isValue(String cell) {
    return cell.length() < 40 && VALUE.matcher(cell).matches();
  }
}
