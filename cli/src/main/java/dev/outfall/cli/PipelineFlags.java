package dev.outfall.cli;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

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
      description = "The table to write; {_table} and {_schema} are the source's names.")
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

  /** Builds the pipeline. The command's name is for messages. */
  Pipeline pipeline(String command) {
    requireTwoAddresses(command);
    Pipeline pipeline = Pipeline.from(from()).to(to());
    configureReading(pipeline);
    configureWriting(pipeline);
    configureRun(pipeline);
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

  private void configureReading(Pipeline pipeline) {
    set(
        read,
        Option.choice("--read", "", "full", "incremental", "cdc"),
        word -> pipeline.read(readMode(word)));
    tables.forEach(pipeline::table);
    cursors.forEach(pipeline::cursor);
    set(query, Option.text("--query", ""), pipeline::query);
    if (follow) {
      pipeline.follow();
    }
    if (resync) {
      pipeline.resync();
    }
    set(pollInterval, Option.duration("--poll-interval", ""), pipeline::pollInterval);
    pairs("--source-option", sourceOptions).forEach(pipeline::sourceOption);
  }

  private void configureWriting(Pipeline pipeline) {
    String[] modes = Stream.of(WriteMode.values()).map(WriteMode::toString).toArray(String[]::new);
    set(into, Option.text("--into", ""), pipeline::into);
    set(
        write,
        Option.choice("--write", "", modes),
        word -> pipeline.write(WriteMode.valueOf(word.toUpperCase(Locale.ROOT))));
    set(key, Option.list("--key", ""), columns -> pipeline.key(columns.toArray(String[]::new)));
    set(versionColumn, Option.text("--version-column", ""), pipeline::versionColumn);
    set(deletedColumn, Option.text("--deleted-column", ""), pipeline::deletedColumn);
    if (softDelete) {
      pipeline.softDelete();
    }
    pairs("--sink-option", sinkOptions).forEach(pipeline::sinkOption);
  }

  private void configureRun(Pipeline pipeline) {
    set(name, Option.text("--name", ""), pipeline::name);
    set(state, Option.of("--state", "a folder", "", Path::of), pipeline::state);
    set(parallelism, count("--parallelism"), pipeline::parallelism);
    set(batchRows, count("--batch-rows"), pipeline::batchRows);
    set(batchBytes, Option.size("--batch-bytes", ""), pipeline::batchBytes);
    set(flushInterval, Option.duration("--flush-interval", ""), pipeline::flushInterval);
    set(commitRows, count("--commit-rows"), pipeline::commitRows);
    if (retryFor != null && retryFor.matches("0+ *(ms|s|m|min|h)?")) {
      pipeline.retryFor(Duration.ZERO);
    } else {
      set(retryFor, Option.duration("--retry-for", ""), pipeline::retryFor);
    }
  }

  private static ReadMode readMode(String word) {

    return ReadMode.valueOf(word.toUpperCase(Locale.ROOT));
  }

  private static <T> void set(@Nullable String text, Option<T> flag, Consumer<T> setting) {
    if (text != null) {
      setting.accept(flag.parse(text));
    }
  }

  private static Option<Integer> count(String flag) {
    return Option.of(flag, "a whole number", "", Integer::valueOf);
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
