package dev.outfall.cli;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.TableName;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Forgets a pipeline's progress. */
@Command(
    name = "reset",
    description = "Forgets a pipeline's progress, so that the next run copies afresh.",
    customSynopsis = "outfall reset FROM TO (--table NAME | --all) [FLAG...]",
    sortOptions = false,
    footer = {"", "Give it the same arguments as run. The destination's rows stay."})
final class ResetCommand extends Action {
  @Option(
      names = "--all",
      arity = "0",
      description = "Forgets every table, and frees what Outfall made at the source.")
  boolean all;

  @Mixin PipelineFlags flags = new PipelineFlags();

  @Override
  int execute(Output output) {
    List<TableName> forgotten = flags.pipeline("reset").reset(all);
    if (json) {
      List<String> names = forgotten.stream().map(TableName::toString).toList();
      output.result(Json.text(Json.object("status", "ok", "tables", names)));
    } else if (forgotten.isEmpty()) {
      output.result("No table had a checkpoint. See outfall status.");
    } else {
      output.result(
          "Forgot the progress of "
              + forgotten.stream().map(Words::name).collect(joining(", "))
              + ".\nThe rows that were written stay, and the next run reads from the start.");
    }
    return 0;
  }
}
