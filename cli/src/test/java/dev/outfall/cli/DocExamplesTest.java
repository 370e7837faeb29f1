package dev.outfall.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.outfall.api.sink.SinkFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the Java in the docs, straight from their Markdown. */
class DocExamplesTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?s)```java\n(.*?)```");
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  @TempDir Path folder;

  @Test
  void theEmbeddingExamplesRunInUnderTenLinesEach() throws Exception {
    List<String> blocks = examples("embedding.md");
    StringBuilder program =
        new StringBuilder(blocks.get(0))
            .append("class Example { public static void main(String[] args) {");
    for (String example : blocks.subList(1, blocks.size())) {
      assertThat(example.lines()).hasSizeLessThan(10);
      program.append('{').append(example).append('}');
    }
    Files.writeString(folder.resolve("Example.java"), program.append("}}"));

    assertThat(java(0, "Example.java").lines())
        .contains("2 orders", "{\"id\":100}", "{\"id\":102}", "2 rows, committed: EVERYTHING")
        .contains("0 new rows", "orders stands at id = 2");
  }

  @Test
  void theExampleSinkWorksAsAPluginAndReplacesWholeOrNotAtAll() throws Exception {
    Path classes = folder.resolve("classes");
    Path services = Files.createDirectories(classes.resolve("META-INF/services"));
    Files.writeString(services.resolve(SinkFactory.class.getName()), "LinesFactory");
    Files.writeString(
        folder.resolve("LinesFactory.java"), String.join("", examples("writing-a-sink.md")));
    jdk(0, "javac", "-cp", CLASS_PATH, "-d", "classes", "LinesFactory.java");
    jdk(0, "jar", "cf", "lines.jar", "-C", "classes", ".");
    Files.writeString(folder.resolve("orders.csv"), "id\n1\n2\n");
    String[] command = {
      Main.class.getName(),
      "run",
      "orders.csv",
      "lines:out.ndjson",
      "--plugin",
      "lines.jar",
      "--sink-option",
      "label=from"
    };

    java(0, command);
    assertThat(java(1, command))
        .contains("Cannot write orders to lines:out.ndjson: the file already holds rows.");

    assertThat(folder.resolve("out.ndjson"))
        .hasContent("{\"from\":\"orders\",\"id\":1}\n{\"from\":\"orders\",\"id\":2}\n");
    assertThat(folder).isDirectoryNotContaining("glob:**/out.ndjson.*");
  }

  private static List<String> examples(String page) throws IOException {
    String markdown = Files.readString(Path.of(System.getProperty("outfall.root"), "docs", page));
    return JAVA_BLOCK.matcher(markdown).results().map(block -> block.group(1)).toList();
  }

  private String java(int exitCode, String... arguments) throws Exception {
    Stream<String> flags =
        Stream.of("--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", CLASS_PATH);
    return jdk(exitCode, "java", Stream.concat(flags, Stream.of(arguments)).toArray(String[]::new));
  }

  private String jdk(int exitCode, String tool, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, Path.of(System.getProperty("java.home"), "bin", tool).toString());
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isEqualTo(exitCode);
    return output;
  }
}
