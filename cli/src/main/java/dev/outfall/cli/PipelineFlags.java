package dev.outfall.cli;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.engine.Pipeline;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** The addresses and flags that describe a pipeline, which every command about one takes. */
final class PipelineFlags {
  @CommandLine.Parameters(hidden = true)
  List<String> addresses = new ArrayList<>();

  @CommandLine.Option(
      names = "--table",
      paramLabel = "NAME",
      description = "What to read; repeatable, * is a wildcard. Default: all tables, no views.")
  List<String> tables = new ArrayList<>();

  @CommandLine.Option(
      names = "--query",
      paramLabel = "SQL",
      description = "Reads one result instead.")
  @Nullable String query;

  @CommandLine.Option(
      names = "--into",
      paramLabel = "TEMPLATE",
      description = "The table to write; {_table} is the source's name, {COLUMN} routes each row.")
  @Nullable String into;

  @CommandLine.Option(
      names = "--read",
      paramLabel = "MODE",
      description = "full (the default); incremental: what is new; cdc: a snapshot, then changes.")
  @Nullable String read;

  @CommandLine.Option(
      names = "--cursor",
      paramLabel = "COLUMN",
      description = "The column that an incremental read follows; repeatable as TABLE.COLUMN.")
  List<String> cursors = new ArrayList<>();

  @CommandLine.Option(
      names = "--follow",
      arity = "0",
      description = "Keeps going, until SIGINT or SIGTERM.")
  boolean follow;

  @CommandLine.Option(
      names = "--write",
      paramLabel = "MODE",
      description = "append, replace, upsert, merge or delete.")
  @Nullable String write;

  @CommandLine.Option(
      names = "--key",
      paramLabel = "A,B",
      description = "The key, where the source has none or another is wanted.")
  @Nullable String key;

  @CommandLine.Option(
      names = "--version-column",
      paramLabel = "COLUMN",
      description = "The column whose highest value wins. Default: the last row to arrive.")
  @Nullable String versionColumn;

  @CommandLine.Option(
      names = "--deleted-column",
      paramLabel = "COLUMN",
      description = "In an incremental read, rows marked by this column are deleted.")
  @Nullable String deletedColumn;

  @CommandLine.Option(
      names = "--resync",
      arity = "0",
      description = "Lets a first cdc snapshot replace rows that it did not write.")
  boolean resync;

  @CommandLine.Option(
      names = "--soft-delete",
      arity = "0",
      description = "Sets _deleted_at instead of removing a row.")
  boolean softDelete;

  @CommandLine.Option(
      names = "--dead-letter",
      paramLabel = "FILE.ndjson",
      description = "Where bad rows are appended; any other address works too.")
  @Nullable String deadLetter;

  @CommandLine.Option(
      names = "--skip-bad-rows",
      arity = "0",
      description = "Logs each bad row and goes on without it.")
  boolean skipBadRows;

  @CommandLine.Option(
      names = "--max-rejected",
      paramLabel = "N",
      description = "More bad rows than this fail the run. Default: 1000.")
  @Nullable String maxRejected;

  @CommandLine.Option(
      names = "--max-destinations",
      paramLabel = "N",
      description = "The most tables that rows may be routed to. Default: 10000.")
  @Nullable String maxDestinations;

  @CommandLine.Option(
      names = "--max-open-destinations",
      paramLabel = "N",
      description = "The most routed tables that stay open. Default: 256.")
  @Nullable String maxOpenDestinations;

  @CommandLine.Option(
      names = "--destination-idle-timeout",
      paramLabel = "TIME",
      description = "When a routed table without rows is let go. Default: 1h.")
  @Nullable String destinationIdleTimeout;

  @CommandLine.Option(
      names = "--parallelism",
      paramLabel = "N",
      description = "Parts to copy at once.")
  @Nullable String parallelism;

  @CommandLine.Option(
      names = "--batch-rows",
      paramLabel = "N",
      description = "The most rows in a batch.")
  @Nullable String batchRows;

  @CommandLine.Option(
      names = "--batch-bytes",
      paramLabel = "SIZE",
      description = "The size at which a batch ends, such as 8MiB.")
  @Nullable String batchBytes;

  @CommandLine.Option(
      names = "--flush-interval",
      paramLabel = "TIME",
      description = "How long a row may wait for its batch, such as 1s.")
  @Nullable String flushInterval;

  @CommandLine.Option(
      names = "--commit-rows",
      paramLabel = "N",
      description = "After how many rows an incremental read or change capture commits.")
  @Nullable String commitRows;

  @CommandLine.Option(
      names = "--poll-interval",
      paramLabel = "TIME",
      description = "The pause between polls under --follow, such as 1s.")
  @Nullable String pollInterval;

  @CommandLine.Option(
      names = "--retry-for",
      paramLabel = "TIME",
      description = "For how long a passing fault is tried again; 0 for not at all.")
  @Nullable String retryFor;

  @CommandLine.Option(
      names = "--name",
      paramLabel = "NAME",
      description = "The pipeline's identity.")
  @Nullable String name;

  @CommandLine.Option(
      names = "--state",
      paramLabel = "DIR",
      description = "Where checkpoints live if the destination cannot hold them.")
  @Nullable String state;

  @CommandLine.Option(
      names = "--source-option",
      paramLabel = "K=V",
      description = "An option of the source.")
  List<String> sourceOptions = new ArrayList<>();

  @CommandLine.Option(
      names = "--sink-option",
      paramLabel = "K=V",
      description = "An option of the destination.")
  List<String> sinkOptions = new ArrayList<>();

  @CommandLine.Option(
      names = "--dead-letter-option",
      paramLabel = "K=V",
      description = "An option of the dead letters' connector.")
  List<String> deadLetterOptions = new ArrayList<>();

  @CommandLine.Spec @Nullable CommandSpec flags;

  /** Builds the pipeline. The command's name is for messages. */
  Pipeline pipeline(String command) {
    requireTwoAddresses(command);
    Pipeline pipeline = Pipeline.from(from()).to(to());
    for (OptionSpec flag : requireNonNull(flags).options()) {
      String word = flag.longestName().substring(2);
      if (word.endsWith("-option")) {
        String prefix = word.substring(0, word.lastIndexOf('-')) + ".";
        pairs(flag.longestName(), flag.originalStringValues())
            .forEach((option, value) -> pipeline.set(prefix + option, value));
      } else if (flag.type() == boolean.class) {
        pipeline.set(word, String.valueOf(flag.<Object>getValue()));
      } else {
        flag.originalStringValues().forEach(value -> pipeline.set(word, value));
      }
    }
    return pipeline;
  }

  String from() {
    return addresses.get(0);
  }

  String to() {
    return addresses.get(1);
  }

  private void requireTwoAddresses(String command) {
    String example =
        "Name a source and a destination: outfall " + command + " orders.csv sqlite:shop.db";
    if (addresses.size() == 1 && addresses.get(0).matches("(?is).*\\.ya?ml")) {
      throw Mistakes.usage("pipeline files are not supported").hint(example);
    }
    if (addresses.size() < 2 || addresses.contains("")) {
      throw Mistakes.usage(command + " needs two addresses, FROM and TO").hint(example);
    }
    if (addresses.size() > 2) {
      boolean files =
          addresses.stream().limit(2).allMatch(a -> new Address(a).scheme().equals("file"));
      throw Mistakes.usage(
              command
                  + " takes one source and one destination, not "
                  + addresses.size()
                  + " addresses")
          .hint(
              files
                  ? "If the shell expanded a glob, put it in quotes: 'logs/*.csv'."
                  : "Run it once for each destination.");
    }
  }

  private static Map<String, String> pairs(String flag, List<String> arguments) {
    Map<String, String> pairs = new LinkedHashMap<>();
    for (String argument : arguments) {
      String[] pair = argument.split("=", 2);
      if (pair.length < 2) {
        throw Mistakes.usage(flag + " takes KEY=VALUE")
            .hint("See outfall connectors for the keys.");
      }
      if (pairs.put(pair[0], pair[1]) != null) {
        throw Mistakes.usage(flag + " sets " + pair[0] + " twice").hint("Keep one.");
      }
    }
    return pairs;
  }
}
