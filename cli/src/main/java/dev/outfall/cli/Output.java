package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.engine.Report;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.logging.LogManager;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The two standard streams, in UTF-8 and without secrets or control characters. */
final class Output {
  private final PrintStream errors = open(FileDescriptor.err);
  private final List<String> arguments;
  private final boolean json;
  private final boolean verbose;
  private PrintStream results = open(FileDescriptor.out);

  Output(List<String> arguments) {
    this.arguments = arguments;
    json = arguments.contains("--json");
    verbose = arguments.contains("--verbose");
  }

  static Output of(List<String> arguments) {
    Output output = new Output(arguments);
    // Whatever a library or a plugin prints must not land among the rows.
    System.setOut(output.errors);
    // Drivers log what our errors already say, and without hiding secrets.
    LogManager.getLogManager().reset();
    return output;
  }

  void leaveStandardOutputToRows() {
    results = errors;
  }

  void result(String text) {
    results.println(Words.printable(text));
  }

  void note(String text) {
    errors.println(Words.printable(withoutSecrets(text)));
  }

  /** Writes to standard error as it is, for the terminal's own sequences. */
  void draw(String frame) {
    errors.print(frame);
  }

  /** Prints how a run ended, and returns the exit code. */
  int report(Report report) {
    report.error().ifPresent(this::explain);
    if (json) {
      result(JsonReport.of(report, this::withoutSecrets));
    } else if (report.error().isPresent()) {
      note(TextReport.ofFailure(report));
    } else {
      result(TextReport.of(report));
    }
    return report.error().map(Output::exitCode).orElse(0);
  }

  /** Prints why no run started, and returns the exit code. */
  int refuse(Throwable thrown) {
    OutfallException error = typed(thrown);
    explain(error);
    if (json) {
      Report nothing =
          new Report(
              "",
              Report.Phase.ENDED,
              Duration.ZERO,
              List.of(),
              Report.Committed.NOTHING,
              Optional.of(error),
              List.of(),
              Map.of());
      result(JsonReport.of(nothing, this::withoutSecrets));
    }
    return exitCode(error);
  }

  private void explain(OutfallException error) {
    note(error.getMessage());
    if (verbose) {
      StringWriter trace = new StringWriter();
      error.printStackTrace(new PrintWriter(trace));
      // A driver may quote an address in a form of its own.
      note(
          Pattern.compile("\\S+")
              .matcher(withoutSecrets(trace.toString()).replace("\t", "    ").stripTrailing())
              .replaceAll(word -> Matcher.quoteReplacement(new Address(word.group()).toString())));
    }
  }

  /** An address with a password may have been given where something else belongs. */
  String withoutSecrets(String text) {
    String shown = text;
    for (String argument : arguments) {
      String value = argument.replaceFirst("^--[a-z-]+=", "");
      shown = shown.replace(value, new Address(value).toString());
    }
    return shown;
  }

  private static OutfallException typed(Throwable thrown) {
    if (thrown instanceof OutfallException error) {
      return error;
    }
    if (thrown instanceof ServiceConfigurationError || thrown instanceof LinkageError) {
      return new OutfallException(ErrorCode.USAGE, thrown.toString(), thrown)
          .during("load a connector")
          .hint("Give --plugin every jar that it needs, built for this version of Outfall.");
    }
    return new OutfallException(ErrorCode.INTERNAL, thrown.toString(), thrown).during("start");
  }

  private static int exitCode(OutfallException error) {
    return error.code() == ErrorCode.USAGE ? 2 : 1;
  }

  private static PrintStream open(FileDescriptor stream) {
    return new PrintStream(new FileOutputStream(stream), true, UTF_8);
  }
}
