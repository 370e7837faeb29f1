package dev.outfall.cli;

import dev.outfall.engine.Pipeline;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Applies dead letters again. */
@Command(
    name = "replay",
    description = "Applies dead letters again, each once, never over a newer row.",
    customSynopsis = "outfall replay FILE FROM TO [FLAG...]",
    sortOptions = false,
    footer = {"", "Give it the addresses and flags of the run that wrote them."})
final class ReplayCommand extends Action {
  @Mixin PipelineFlags flags = new PipelineFlags();

  @Override
  int execute(Output output) {
    if (flags.addresses.size() < 3) {
      throw Mistakes.usage("replay needs a file of dead letters, FROM and TO")
          .hint("For example: outfall replay bad.ndjson orders.csv sqlite:shop.db");
    }
    Path letters = Path.of(flags.addresses.remove(0));
    if (flags.to().equals("-")) {
      output.leaveStandardOutputToRows();
    }
    Pipeline pipeline = flags.pipeline("replay");
    ProgressView view = ProgressView.choose(letters.toString(), flags.to(), output);
    return output.report(
        Watch.run(() -> pipeline.onWarning(view::warn).replay(letters), false, view));
  }
}
