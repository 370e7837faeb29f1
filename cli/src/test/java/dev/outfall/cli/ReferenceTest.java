package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Connector;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.engine.config.Flag;
import dev.outfall.engine.config.Flags;
import dev.outfall.engine.job.Connectors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Keeps the generated docs in step with the declarations. With UPDATE_DOCS=1 set, it rewrites them.
 */
class ReferenceTest {
  @Test
  void theReferenceIsNotStale() throws IOException {
    check("reference/options.md", markdown());
  }

  @Test
  void theSchemaIsNotStale() throws IOException {
    check("pipeline.schema.json", PipelineSchema.text() + "\n");
  }

  private static void check(String name, String expected) throws IOException {
    Path file = Path.of(System.getProperty("outfall.root"), "docs", name);
    if (System.getenv("UPDATE_DOCS") != null) {
      Files.writeString(file, expected);
    }
    assertThat(file)
        .as("docs/%s; scripts/update-docs rewrites it", name)
        .content(UTF_8)
        .isEqualTo(expected);
  }

  private static String markdown() {
    List<String> lines =
        new ArrayList<>(
            List.of(
                "# Commands, flags and options",
                "",
                "`scripts/update-docs` generates this page from the code, so it lists all that this release has.",
                "",
                "## Commands",
                "",
                row("Command", "Does"),
                "|---|---|"));
    Command.ALL.forEach(
        command ->
            lines.add(
                row(
                    code(command.synopsis()),
                    command.help()
                        + command.own().stream()
                            .map(flag -> " " + shown(flag) + ": " + flag.help())
                            .collect(joining()))));
    lines.addAll(
        List.of(
            "",
            "## Flags",
            "",
            "Each flag is also a key of a [pipeline file](pipeline-files.md), where those marked \"per table\" can be set for one table. Those marked \"cluster\" are also options on [Flink](flink.md) and [Spark](spark.md)."));
    HelpText.byTopic(Stream.concat(Flag.all().stream(), Arguments.FURTHER.stream()).toList(), "")
        .forEach(
            (topic, flags) -> {
              lines.addAll(
                  List.of("", "### " + topic, "", row("Flag", "Meaning", "Also"), "|---|---|---|"));
              flags.forEach(flag -> lines.add(row(shown(flag), flag.help(), also(flag))));
            });
    Stream.<Connector>concat(Connectors.sources().stream(), Connectors.sinks().stream())
        .sorted(Comparator.comparing(Connector::name))
        .forEach(
            connector -> {
              lines.addAll(
                  List.of(
                      "",
                      "## "
                          + connector.name()
                          + (connector instanceof SinkFactory
                              ? " as a destination"
                              : " as a source"),
                      "",
                      connector.help() + " For example: " + code(connector.example())));
              if (connector instanceof SinkFactory factory) {
                lines.addAll(
                    List.of(
                        "",
                        "Write modes: "
                            + ConnectorsCommand.capabilities(factory).orElseThrow().modes().stream()
                                .map(mode -> code(mode.toString()))
                                .collect(joining(", "))
                            + "."));
              }
              lines.addAll(
                  connector.options().isEmpty()
                      ? List.of()
                      : List.of(
                          "", row("Option", "Takes", "Default", "Meaning"), "|---|---|---|---|"));
              connector
                  .options()
                  .forEach(
                      option ->
                          lines.add(
                              row(
                                  code(option.name()),
                                  option.type(),
                                  option.defaultText().map(ReferenceTest::code).orElse(""),
                                  option.help())));
            });
    return String.join("\n", lines) + "\n";
  }

  private static String also(Flag flag) {
    return Stream.of(
            flag.repeatable() ? "repeatable" : "",
            Flags.ofTables().contains(flag) ? "per table" : "",
            flag.scope() != Flag.Scope.PROCESS ? "cluster" : "")
        .filter(word -> !word.isEmpty())
        .collect(joining(", "));
  }

  private static String shown(Flag flag) {
    return code(("--" + flag.name() + " " + flag.label()).strip());
  }

  private static String code(String text) {
    return "`" + text + "`";
  }

  private static String row(String... cells) {
    return Stream.of(cells)
        .map(cell -> cell.replace("|", "\\|"))
        .collect(joining(" | ", "| ", " |"));
  }
}
