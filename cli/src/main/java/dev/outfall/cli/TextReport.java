package dev.outfall.cli;

import dev.outfall.engine.Report;
import java.util.Locale;

/** The report for people. */
final class TextReport {
  private TextReport() {}

  static String of(Report report) {
    int width = report.tables().stream().mapToInt(t -> label(t).length()).max().orElse(1);
    int digits = String.format(Locale.ROOT, "%,d", report.rowsWritten()).length();
    StringBuilder text = new StringBuilder();
    for (Report.Table table : report.tables()) {
      String layout = "%-" + Math.max(1, width) + "s  %," + digits + "d %s\n";
      long rows = table.rowsWritten();
      text.append(
          String.format(Locale.ROOT, layout, label(table), rows, rows == 1 ? "row" : "rows"));
    }
    return text
        + String.format(
            Locale.ROOT,
            "Wrote %s to %s in %.1f s.%s",
            Words.count(report.rowsWritten(), "row"),
            Words.count(
                report.tables().stream().mapToInt(Report.Table::destinations).sum(), "table"),
            report.elapsed().toMillis() / 1000.0,
            report.rowsRejected() == 0
                ? ""
                : " Rejected " + Words.count(report.rowsRejected(), "row") + ".");
  }

  static String ofFailure(Report report) {
    return switch (report.committed()) {
      case NOTHING -> "Nothing was committed.";
      case WRITTEN_ROWS -> "The rows that were already written stay.";
      case EARLIER_EPOCHS ->
          "Earlier epochs were committed, with "
              + Words.count(report.rowsWritten(), "row")
              + ". The next run goes on from there.";
      case EVERYTHING -> "Everything was committed.";
      case UNKNOWN -> "It is unknown what was committed.";
    };
  }

  private static String label(Report.Table table) {
    return Words.route(table.name(), table.destination());
  }
}
