package dev.outfall.cli;

import dev.outfall.engine.Report;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Shows a run on standard error while it goes. */
interface ProgressView {
  void show(Report progress);

  /** Shows one line in place of the tables. One that is not urgent may be left out. */
  void showLine(Duration elapsed, String line, boolean urgent);

  /** Comes from any thread. */
  void warn(String warning);

  /** Makes way for the report. */
  default void clear() {}

  /** The launcher sets {@code outfall.terminal} to "LINES COLUMNS" if standard error is one. */
  static ProgressView choose(boolean readsInput, boolean printsRows, Output output) {
    Matcher size =
        Pattern.compile("([0-9]{1,5}) ([0-9]{1,5})")
            .matcher(System.getProperty("outfall.terminal", ""));
    // Rows that are typed, or that may end up on the same screen, would be drawn over.
    boolean shared =
        (printsRows && !Files.isRegularFile(Path.of("/dev/stdout")))
            || (readsInput && Boolean.getBoolean("outfall.typed-input"));
    if (shared || output.logsJson() || !size.matches()) {
      return new PlainProgress(output::note, output::warn);
    }
    int lines = Integer.parseInt(size.group(1));
    int columns = Integer.parseInt(size.group(2));
    // A terminal that does not know its size reports zeros.
    return new LiveProgress(output, lines == 0 ? 24 : lines, columns == 0 ? 80 : columns);
  }
}
