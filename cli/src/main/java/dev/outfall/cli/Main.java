package dev.outfall.cli;

import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The {@code outfall} command. */
@Command(
    name = "outfall",
    description = "Moves rows into other systems: once, unchanged and fast.",
    synopsisSubcommandLabel = "COMMAND",
    footer = {"", "Example:", "  outfall run orders.csv sqlite:shop.db"})
public final class Main {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Shows the version.")
  boolean version;

  private Main() {}

  public static void main(String[] arguments) {
    Output output = Output.of(List.of(arguments));
    int exitCode;
    try {
      exitCode = execute(arguments, output);
    } catch (Throwable thrown) {
      exitCode = output.refuse(thrown);
    }
    System.exit(exitCode);
  }

  private static int execute(String[] arguments, Output output) {
    CommandLine parser =
        new CommandLine(new Main())
            .addSubcommand(new RunCommand())
            .addSubcommand(new StatusCommand())
            .addSubcommand(new ResetCommand())
            .addSubcommand(new ReplayCommand())
            .addSubcommand(new ConnectorsCommand())
            // An address or a query reaches its connector exactly as the shell passed it.
            .setExpandAtFiles(false)
            .setTrimQuotes(false)
            .setPosixClusteredShortOptionsAllowed(false)
            .setUsageHelpLongOptionsMaxWidth(26);
    ParseResult parsed;
    try {
      parsed = parser.parseArgs(arguments);
    } catch (ParameterException e) {
      throw Mistakes.explain(e);
    }
    ParseResult last = parsed.hasSubcommand() ? parsed.subcommand() : parsed;
    if (parsed.isUsageHelpRequested() || last.isUsageHelpRequested()) {
      output.result(last.commandSpec().commandLine().getUsageMessage(Ansi.OFF).stripTrailing());
      return 0;
    }
    if (parsed.isVersionHelpRequested()) {
      String version = Main.class.getPackage().getImplementationVersion();
      output.result("outfall " + (version == null ? "(unpackaged)" : version));
      return 0;
    }
    if (last.commandSpec().userObject() instanceof Action action) {
      return action.perform(output);
    }
    output.note(parser.getUsageMessage(Ansi.OFF).stripTrailing());
    return 2;
  }
}
