package dev.outfall.cli;

import dev.outfall.api.TableName;
import dev.outfall.engine.Report;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Works out each table's rate and time left from the reports that it has seen. */
final class Pace {
  // When each table was last seen without rows, which is about when it began.
  private final Map<TableName, Duration> began = new HashMap<>();
  private Duration now = Duration.ZERO;

  void observe(Report progress) {
    for (Report.Table table : progress.tables()) {
      if (table.rowsRead() == 0 || !began.containsKey(table.name())) {
        began.put(table.name(), now);
      }
    }
    now = progress.elapsed();
  }

  /** Returns, for example, "250,000 rows/s, 12 s left". */
  String of(Report.Table table) {
    long millis =
        Math.max(1, now.minus(began.getOrDefault(table.name(), Duration.ZERO)).toMillis());
    double rate = table.rowsWritten() * 1000.0 / millis;
    String text = String.format(Locale.ROOT, "%,.0f rows/s", rate);
    long left = table.estimatedRows().orElse(0) - table.rowsWritten();
    return left > 0 && rate > 0
        ? text + ", " + Words.time((long) Math.ceil(left / rate)) + " left"
        : text;
  }
}
