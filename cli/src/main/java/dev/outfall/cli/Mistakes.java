package dev.outfall.cli;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.OverwrittenOptionException;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Explains a wrong command line. The parser's own messages quote values, which may be secret. */
final class Mistakes {
  private Mistakes() {}

  static OutfallException usage(String reason) {
    return new OutfallException(ErrorCode.USAGE, reason).during("start");
  }

  static OutfallException explain(ParameterException mistake) {
    CommandLine command = mistake.getCommandLine();
    String help = "See " + command.getCommandSpec().qualifiedName() + " --help.";
    if (mistake instanceof UnmatchedArgumentException e && !e.getUnmatched().isEmpty()) {
      return unknown(e.getUnmatched().get(0), command, help);
    }
    if (mistake instanceof MissingParameterException e
        && e.getMissing().get(0) instanceof OptionSpec flag) {
      return usage(flag.longestName() + " needs a value").hint(help);
    }
    if (mistake instanceof OverwrittenOptionException e
        && e.getOverwritten() instanceof OptionSpec flag) {
      return usage(flag.longestName() + " is given twice").hint("Keep one.");
    }
    return usage("a flag has a value that it does not take").hint(help);
  }

  private static OutfallException unknown(String argument, CommandLine command, String help) {
    if (argument.length() > 1 && argument.startsWith("-")) {
      String flag =
          argument.startsWith("--") ? argument.split("[= ]", 2)[0] : argument.substring(0, 2);
      Set<String> known = command.getCommandSpec().optionsMap().keySet();
      return usage("there is no flag " + flag)
          .hint((flag.length() > 2 ? Spelling.suggest(flag, known) : "") + help);
    }
    Set<String> commands = command.getSubcommands().keySet();
    if (commands.isEmpty()) {
      return usage("there are too many arguments").hint(help);
    }
    return usage("there is no command \"" + new Address(argument) + "\"")
        .hint(
            Spelling.suggest(argument, commands)
                + "The commands are: "
                + String.join(", ", commands)
                + ".");
  }
}
