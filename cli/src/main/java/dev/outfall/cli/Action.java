package dev.outfall.cli;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarFile;
import picocli.CommandLine.Option;

/** A command, with the flags that all commands share. */
abstract class Action {
  @Option(names = "--plugin", paramLabel = "JAR", description = "Adds third-party connectors.")
  List<String> plugins = new ArrayList<>();

  // Output reads these two by itself, since they also shape the refusal of a wrong command.
  @Option(names = "--json", arity = "0", description = "Prints the result as one JSON object.")
  boolean json;

  @Option(names = "--verbose", arity = "0", description = "Adds the stack trace to an error.")
  boolean verbose;

  /** Returns the exit code. */
  final int perform(Output output) {
    if (!plugins.isEmpty()) {
      URL[] jars = plugins.stream().map(Action::jar).toArray(URL[]::new);
      // The run's threads inherit it.
      Thread.currentThread()
          .setContextClassLoader(new URLClassLoader(jars, Action.class.getClassLoader()));
    }
    return execute(output);
  }

  abstract int execute(Output output);

  private static URL jar(String path) {
    File file = new File(path);
    try {
      new JarFile(file).close();
      return file.toURI().toURL();
    } catch (IOException e) {
      String reason = file.exists() ? "it is not a readable jar" : "the file does not exist";
      throw new OutfallException(ErrorCode.USAGE, reason, e).during("load the plugin " + path);
    }
  }
}
