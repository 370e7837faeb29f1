package dev.outfall.cli;

import dev.outfall.api.sink.Progress;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.engine.Status;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Shows what a pipeline has committed. */
@Command(
    name = "status",
    description = "Shows a pipeline's last commit, its checkpoint and its lag.",
    customSynopsis = "outfall status FROM TO [FLAG...]",
    sortOptions = false,
    footer = {"", "Give it the same arguments as run. It never disturbs a run that is going."})
final class StatusCommand extends Action {
  @Mixin PipelineFlags flags = new PipelineFlags();

  @Override
  int execute(Output output) {
    Status status = flags.pipeline("status").status();
    status.warnings().forEach(warning -> output.note("Warning: " + warning));
    output.result(json ? asJson(status, output) : asText(status));
    return 0;
  }

  private static String asText(Status status) {
    String pipeline = "Pipeline " + status.pipeline();
    if (status.progress().isEmpty()) {
      return pipeline + " has no checkpoint.";
    }
    Progress last = status.progress().get();
    StringBuilder text =
        new StringBuilder(
            "%s committed epoch %s at %s."
                .formatted(pipeline, last.epoch().number(), last.committedAt()));
    for (Status.Table table : status.tables()) {
      text.append("\n  ")
          .append(Words.route(table.name(), table.destination()))
          .append(": ")
          .append(table.position().replace("\n", "\\n"));
      table
          .rowsBehind()
          .ifPresent(
              rows ->
                  text.append(
                      rows == 0 ? ", caught up" : ", " + Words.count(rows, "row") + " behind"));
    }
    status
        .lag()
        .ifPresent(
            lag ->
                text.append(
                    String.format(
                        Locale.ROOT,
                        "%nIt is %,d bytes and %.1f s behind. The source retains %,d bytes of its log for it.",
                        lag.bytes(),
                        seconds(lag),
                        lag.retainedBytes())));
    return text.toString();
  }

  private static double seconds(ChangeFeed.Lag lag) {
    return lag.time().toMillis() / 1000.0;
  }

  private static String asJson(Status status, Output output) {
    return Json.text(
        Json.object(
            "status",
            "ok",
            "pipeline",
            status.pipeline(),
            "epoch",
            status.progress().map(last -> last.epoch().number()).orElse(null),
            "committed_at",
            status.progress().map(last -> last.committedAt().toString()).orElse(null),
            "lag_bytes",
            status.lag().map(ChangeFeed.Lag::bytes).orElse(null),
            "lag_seconds",
            status.lag().map(StatusCommand::seconds).orElse(null),
            "retained_bytes",
            status.lag().map(ChangeFeed.Lag::retainedBytes).orElse(null),
            "tables",
            status.tables().stream().map(StatusCommand::asJson).toList(),
            "warnings",
            status.warnings().stream().map(output::withoutSecrets).toList()));
  }

  private static Object asJson(Status.Table table) {
    return Json.object(
        "name", table.name().toString(),
        "destination", table.destination().toString(),
        "position", table.position(),
        "rows_behind", table.rowsBehind().isPresent() ? table.rowsBehind().getAsLong() : null);
  }
}
