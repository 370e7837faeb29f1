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
                "# Reference",
                "",
                "`scripts/update-docs` generates this page from the declarations.",
                "",
                "## Commands",
                "",
                row("Command", "Does"),
                "|---|---|"));
    Command.ALL.forEach(
        command ->
            lines.add(
                row(
                    code(("outfall " + command.name() + " " + command.operands()).strip()),
                    command.help()
                        + command.own().stream()
                            .map(flag -> " " + shown(flag) + ": " + flag.help())
                            .collect(joining()))));
    lines.addAll(
        List.of(
            "",
            "## Flags",
            "",
            "Each is a key of a [pipeline file](pipeline-files.md) too. \"Cluster\" marks the options of [Flink](flink.md) and [Spark](spark.md).",
            "",
            row("Flag", "Meaning", "Also"),
            "|---|---|---|"));
    for (Flag flag : Stream.concat(Flag.all().stream(), Arguments.FURTHER.stream()).toList()) {
      String also =
          Stream.of(
                  flag.repeatable() ? "repeatable" : "",
                  Flags.ofTables().contains(flag) ? "per table" : "",
                  flag.scope() != Flag.Scope.PROCESS ? "cluster" : "")
              .filter(word -> !word.isEmpty())
              .collect(joining(", "));
      lines.add(row(shown(flag), flag.help(), also));
    }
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
