package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.outfall.fixtures.Programs;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** A shell in the tests' folder, into which commands are typed as a reader of the docs would. */
final class Terminal implements AutoCloseable {
  private static final String END = "\u0001";
  // Such a command needs nothing of the shell but its words, and so can spare a JVM's start.
  private static final Pattern PLAIN = Pattern.compile("(\\./)?outfall ('[^']*'|[^'|<>&;])*+");

  private final Process shell;
  private final Writer input;
  private final BufferedReader output;

  Terminal() throws IOException {
    Path launcher = ResidentJvm.FOLDER.resolve("outfall");
    Files.writeString(
        launcher,
        "#!/bin/sh\nexec %s -Djava.io.tmpdir=. %s \"$@\"\n"
            .formatted(
                QuickJvm.command().stream().map(word -> "'" + word + "'").collect(joining(" ")),
                Main.class.getName()));
    shell = ResidentJvm.inFolder(List.of("bash")).redirectErrorStream(true).start();
    input = shell.outputWriter(UTF_8);
    output = shell.inputReader(UTF_8);
    inShell("chmod +x outfall; ln -sf '" + Programs.find("duckdb") + "' .; PATH=$PWD:$PATH");
  }

  /** Returns what the command prints, on both streams. */
  String type(String command) throws IOException {
    if (!PLAIN.matcher(command).matches()) {
      return inShell(command);
    }
    List<String> words = List.of(inShell("printf '%s\\0' " + command).split("\0"));
    CommandCase.Result result = ResidentJvm.run(words.stream().skip(1).toArray(String[]::new));
    inShell("(exit " + result.exitCode() + ")");
    return command.matches("(?s).* -( .*)?")
        ? result.out() + result.err()
        : result.err() + result.out();
  }

  /** Returns the exit code of the last command. */
  int exitCode() throws IOException {
    return Integer.parseInt(inShell("printf $?; (exit $code)"));
  }

  boolean hasJobs() throws IOException {
    return !inShell("jobs -rp; (exit $code)").isEmpty();
  }

  private String inShell(String command) throws IOException {
    input.write("{ " + command + "\n} </dev/null; code=$?; printf '" + END + "'; (exit $code)\n");
    input.flush();
    StringBuilder text = new StringBuilder();
    for (int next = output.read(); next != END.charAt(0); next = output.read()) {
      if (next < 0) {
        throw new IOException("The shell ended at " + command + ": " + text);
      }
      text.append((char) next);
    }
    return text.toString();
  }

  @Override
  public void close() {
    List<ProcessHandle> jobs = shell.descendants().toList();
    jobs.forEach(ProcessHandle::destroyForcibly);
    shell.destroyForcibly().onExit().join();
  }
}
