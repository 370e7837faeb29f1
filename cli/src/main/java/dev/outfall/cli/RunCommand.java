package dev.outfall.cli;

import dev.outfall.engine.Pipeline;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Runs a pipeline. */
@Command(
    name = "run",
    description = "Moves rows from one address to another.",
    customSynopsis = "outfall run FROM TO [FLAG...]",
    sortOptions = false,
    footer = {"", "For the addresses and their options, see: outfall connectors"})
final class RunCommand extends Action {
  @Mixin PipelineFlags flags = new PipelineFlags();

  @Override
  int execute(Output output) {
    if ((flags.addresses.size() == 2 && flags.to().equals("-")) || "-".equals(flags.deadLetter)) {
      output.leaveStandardOutputToRows();
    }
    Pipeline pipeline = flags.pipeline("run");
    ProgressView view = ProgressView.choose(flags.from(), flags.to(), output);
    ProgressView shown = flags.follow ? new QuietWhileIdle(view) : view;
    return output.report(Watch.run(pipeline.onWarning(shown::warn)::start, flags.follow, shown));
  }
}
