package dev.outfall.cli;

import dev.outfall.api.OutfallException;
import dev.outfall.engine.Report;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The report for programs. */
final class JsonReport {
  private JsonReport() {}

  static String of(Report report, UnaryOperator<String> withoutSecrets) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("status", report.error().isEmpty() ? "ok" : "failed");
    json.put("seconds", BigDecimal.valueOf(report.elapsed().toMillis(), 3));
    putCounts(json, report.rowsRead(), report.rowsWritten(), report.rowsRejected());
    json.put("tables", report.tables().stream().map(JsonReport::table).toList());
    json.put("committed", Words.of(report.committed()));
    json.put("warnings", report.warnings().stream().map(withoutSecrets).toList());
    report.error().ifPresent(error -> json.put("error", error(error, withoutSecrets)));
    return Json.text(json);
  }

  private static Object table(Report.Table table) {
    Map<String, @Nullable Object> json =
        Json.object("name", table.name().toString(), "destination", table.destination().toString());
    putCounts(json, table.rowsRead(), table.rowsWritten(), table.rowsRejected());
    return json;
  }

  private static Object error(OutfallException error, UnaryOperator<String> withoutSecrets) {
    return Json.object(
        "code", Words.of(error.code()),
        "message", withoutSecrets.apply(error.getMessage()),
        "table", error.table().orElse(null),
        "retryable", error.retryable());
  }

  private static void putCounts(
      Map<String, @Nullable Object> json, long read, long written, long rejected) {
    json.put("rows_read", read);
    json.put("rows_written", written);
    json.put("rows_rejected", rejected);
  }
}
