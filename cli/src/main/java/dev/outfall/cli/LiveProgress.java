package dev.outfall.cli;

import dev.outfall.engine.Report;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** Progress for a terminal: lines that are drawn again in place. */
final class LiveProgress implements ProgressView {
  private static final Duration QUIET = Duration.ofMillis(300);
  private static final int MOST_TABLES = 20;
  // With wrapping off, a line takes one row even if it has wide characters or the window shrinks.
  private static final String WRAP_OFF = "\033[?7l";
  private static final String WRAP_ON = "\033[?7h";
  private static final String ERASE_BELOW = "\033[J";

  private final Output output;
  private final int height;
  private final int width;
  private final Pace pace = new Pace();
  private int drawn;

  LiveProgress(Output output, int height, int width) {
    this.output = output;
    this.height = height;
    this.width = width;
  }

  @Override
  public synchronized void show(Report progress) {
    pace.observe(progress);
    if (progress.elapsed().compareTo(QUIET) >= 0) {
      draw(frame(progress));
    }
  }

  @Override
  public synchronized void showLine(Duration elapsed, String line, boolean urgent) {
    draw(List.of(Words.cut(line, width - 1)));
  }

  @Override
  public synchronized void warn(String warning) {
    clear();
    output.warn(warning);
  }

  @Override
  public synchronized void clear() {
    if (drawn > 0) {
      draw(List.of());
    }
  }

  /** Returns the lines to show, which fit the window. Tables that are under way come first. */
  List<String> frame(Report progress) {
    int room = Math.max(0, Math.min(MOST_TABLES, height - 4));
    List<Report.Table> tables = progress.tables();
    if (tables.size() > room) {
      tables =
          tables.stream()
              .sorted(Comparator.comparingInt(t -> t.copied() ? 2 : t.rowsRead() > 0 ? 0 : 1))
              .limit(room)
              .toList();
    }
    int longest = tables.stream().mapToInt(t -> Words.name(t.name()).length()).max().orElse(1);
    int nameWidth = Math.max(1, Math.min(longest, Math.max(10, width - 54)));
    List<String> lines = new ArrayList<>();
    lines.add(Words.status(progress));
    for (Report.Table table : tables) {
      String state = table.copied() ? "done" : table.rowsRead() > 0 ? pace.of(table) : "waiting";
      lines.add(
          String.format(
              Locale.ROOT,
              "  %-" + nameWidth + "s %,13d rows  %s",
              Words.cut(Words.name(table.name()), nameWidth),
              table.rowsWritten(),
              state));
    }
    if (tables.size() < progress.tables().size() && room > 0) {
      lines.add("  and " + (progress.tables().size() - tables.size()) + " more");
    }
    return lines.stream().map(line -> Words.cut(line, width - 1)).toList();
  }

  private void draw(List<String> lines) {
    StringBuilder text = new StringBuilder(drawn == 0 ? "\r" : "\r\033[" + drawn + "A");
    text.append(WRAP_OFF);
    lines.forEach(line -> text.append("\033[2K").append(line).append('\n'));
    output.draw(text.append(WRAP_ON).append(ERASE_BELOW).toString());
    drawn = lines.size();
  }
}
