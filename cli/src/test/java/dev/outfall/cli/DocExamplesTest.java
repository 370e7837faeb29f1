package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.sun.net.httpserver.HttpServer;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.fixtures.BigtableServer;
import dev.outfall.fixtures.DocSnippets;
import dev.outfall.fixtures.KinesisServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the Java in the docs, straight from their Markdown. */
class DocExamplesTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?s)```java\n(.*?)```");
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  @TempDir Path folder;

  /** Those for Flink and Spark need an engine's jars, and are compiled by its runner's tests. */
  @Test
  void everySnippetCompilesWithTheImportsThatItsPageShows() throws IOException {
    assertThat(DocSnippets.compile(folder, imports -> !imports.matches("(?s).*(flink|spark).*")))
        .isPositive();
  }

  @Test
  void theExampleSourceWorksAsAPlugin() throws Exception {
    plugin(
        SourceFactory.class,
        "SquaresFactory",
        examples("extending/writing-a-source.md").get(0),
        "s.jar");

    assertThat(java(0, Main.class.getName(), "run", "squares:3", "-", "--plugin", "s.jar"))
        .contains("{\"n\":1,\"square\":1}", "{\"n\":3,\"square\":9}");
  }

  @Test
  void theEmbeddingExamplesRunInUnderTenLinesEach() throws Exception {
    assertThat(runExamples("extending/embedding.md").lines())
        .contains("2 orders", "{\"id\":100}", "{\"id\":102}", "2 rows, committed: EVERYTHING")
        .contains("0 new rows", "orders stands at id = 2", "batch 0 has 2 rows")
        .contains("orders has 2 rows in batch 0");
  }

  @Test
  void theRoutingExampleRuns() throws Exception {
    runExamples("reference/routing.md");
    assertThat(Database.sqlite(folder.resolve("sales.db")).sql("SELECT id FROM sales_eu"))
        .isEqualTo("1\n3");
  }

  private String runExamples(String page) throws Exception {
    writeExample(page, "");
    return runExample();
  }

  /** The first block holds the imports. */
  private void writeExample(String page, String given) throws IOException {
    List<String> blocks = examples(page);
    StringBuilder program =
        new StringBuilder(blocks.get(0))
            .append("class Example { public static void main(String[] args) {")
            .append(given);
    for (String example : blocks.subList(1, blocks.size())) {
      assertThat(example.lines()).hasSizeLessThan(10);
      program.append('{').append(example).append('}');
    }
    Files.writeString(folder.resolve("Example.java"), program.append("}}"));
  }

  @Test
  void theExampleSinkWorksAsAPluginAndReplacesWholeOrNotAtAll() throws Exception {
    plugin(
        SinkFactory.class,
        "LinesFactory",
        String.join("", examples("extending/writing-a-sink.md")),
        "lines.jar");
    Files.writeString(folder.resolve("orders.csv"), "id\n1\n2\n");
    String[] command = {
      Main.class.getName(),
      "run",
      "orders.csv",
      "lines:out.txt",
      "--plugin",
      "lines.jar",
      "--sink-option",
      "delimiter=;"
    };

    java(0, command);
    assertThat(java(1, command))
        .contains("Cannot write orders to lines:out.txt: the file already holds rows.");

    assertThat(folder.resolve("out.txt")).hasContent("\"orders\";\"1\"\n\"orders\";\"2\"\n");
    assertThat(folder).isDirectoryNotContaining("glob:**/out.txt.*");
  }

  @Test
  void theHttpSinkTakesAboutFiftyLinesAndDeliversThroughFaults() throws Exception {
    String code = examples("extending/async-sinks.md").get(0);
    assertThat(code.lines().filter(line -> !line.isBlank())).hasSizeLessThanOrEqualTo(50);
    plugin(SinkFactory.class, "HttpFactory", code, "http.jar");
    Files.writeString(folder.resolve("orders.csv"), "id,v\n1,a\n1,b\n2,c\n");
    Queue<Integer> faults = new ConcurrentLinkedQueue<>(List.of(503, 429));
    List<String> accepted = new CopyOnWriteArrayList<>();
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/rows",
        exchange -> {
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          Integer fault = faults.poll();
          if (fault == null) {
            accepted.add(body.replace("_table=orders&", ""));
          }
          exchange.sendResponseHeaders(fault == null ? 204 : fault, -1);
          exchange.close();
        });
    server.start();
    try {
      String url = "http://127.0.0.1:" + server.getAddress().getPort() + "/rows";
      java(
          0, Main.class.getName(), "run", "orders.csv", url, "--key", "id", "--plugin", "http.jar");
    } finally {
      server.stop(0);
    }

    assertThat(accepted).containsExactly("id=1&v=a\nid=2&v=c\n", "id=1&v=b\n");
  }

  @Test
  void theKinesisExampleWritesItsRecords() throws Exception {
    KinesisServer server = KinesisServer.shared();
    String stream = server.newStream(1);
    writeExample("reference/connectors/kinesis.md", "String stream = args[0], endpoint = args[1];");

    runExample(stream, server.endpoint());

    assertThat(server.read(stream))
        .extracting(record -> record.key() + "=" + record.text())
        .containsExactly("ann=ann,opened", "bob=bob,opened", "ann=ann,paid");
  }

  @Test
  void theBigtableExamplesWriteTheirCells() throws Exception {
    BigtableServer server = BigtableServer.shared();
    writeExample(
        "reference/connectors/bigtable.md",
        "String project = args[0], instance = args[1], emulator = args[2];");
    try (BigtableServer.Instance instance = server.newInstance()) {
      runExample(BigtableServer.PROJECT, instance.name, server.hostAndPort());

      assertThat(instance.texts("visits_eu"))
          .containsExactly("ann cf:page=/cart", "bob cf:page=/welcome");
    }
  }

  private void plugin(Class<?> kind, String factory, String code, String jar) throws Exception {
    Path services = Files.createDirectories(folder.resolve("classes/META-INF/services"));
    Files.writeString(services.resolve(kind.getName()), factory);
    Files.writeString(folder.resolve(factory + ".java"), code);
    String classes = folder.resolve("classes").toString();
    compile(factory, classes);
    CommandCase.tool("jar", "cf", folder.resolve(jar).toString(), "-C", classes, ".");
  }

  private void compile(String name, String into) {
    String source = folder.resolve(name + ".java").toString();
    CommandCase.tool("javac", "-proc:none", "-cp", CLASS_PATH, "-d", into, source);
  }

  private String runExample(String... arguments) throws Exception {
    compile("Example", folder.toString());
    return java(
        0, Stream.concat(Stream.of("Example"), Stream.of(arguments)).toArray(String[]::new));
  }

  private static List<String> examples(String page) throws IOException {
    String markdown = Files.readString(Path.of(System.getProperty("outfall.root"), "docs", page));
    return JAVA_BLOCK.matcher(markdown).results().map(block -> block.group(1)).toList();
  }

  private String java(int exitCode, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(QuickJvm.command());
    command.addAll(List.of(arguments));
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isEqualTo(exitCode);
    return output;
  }
}
