package dev.outfall.cli;

import dev.outfall.api.TableName;
import dev.outfall.engine.Report;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Progress for logs: a line for each finished table, and one every ten seconds. */
final class PlainProgress implements ProgressView {
  private static final Duration QUIET = Duration.ofSeconds(2);
  private static final Duration INTERVAL = Duration.ofSeconds(10);

  private final Consumer<String> lines;
  private final Consumer<String> warnings;
  private final Pace pace = new Pace();
  private final Set<TableName> finished = new HashSet<>();
  private Duration due = INTERVAL;

  PlainProgress(Consumer<String> lines, Consumer<String> warnings) {
    this.warnings = warnings;
    this.lines = lines;
  }

  @Override
  public void show(Report progress) {
    pace.observe(progress);
    if (progress.elapsed().compareTo(QUIET) < 0) {
      return;
    }
    for (Report.Table table : progress.tables()) {
      if (table.copied() && finished.add(table.name())) {
        lines.accept(
            Words.name(table.name()) + ": " + Words.count(table.rowsWritten(), "row") + " copied");
      }
    }
    if (progress.elapsed().compareTo(due) >= 0) {
      due = progress.elapsed().plus(INTERVAL);
      lines.accept(Words.status(progress));
      for (Report.Table table : progress.tables()) {
        if (!table.copied() && table.rowsRead() > 0) {
          lines.accept(
              "  %s: %s, %s"
                  .formatted(
                      Words.name(table.name()),
                      Words.count(table.rowsWritten(), "row"),
                      pace.of(table)));
        }
      }
    }
  }

  @Override
  public void showLine(Duration elapsed, String line, boolean urgent) {
    if (urgent || elapsed.compareTo(due) >= 0) {
      due = elapsed.plus(INTERVAL);
      lines.accept(line);
    }
  }

  @Override
  public void warn(String warning) {
    warnings.accept(warning);
  }
}
