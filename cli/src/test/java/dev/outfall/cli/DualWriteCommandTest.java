package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.KafkaServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class DualWriteCommandTest extends CommandCase {
  @Test
  void theWriterOfTheDocsComesFromAPluginAndGetsWhatKafkaGets() throws Exception {
    String page =
        Files.readString(
            Path.of(System.getProperty("outfall.root"), "docs/reference/connectors/dual-write.md"));
    plugin(
        "writer.jar",
        "FolderWriter",
        page.replaceFirst("(?s).*?```java\n(import dev.outfall.external.*?)```.*", "$1"));
    file("pushed.csv", "id,name\n1,Ada\n");

    Result result =
        outfall(
            "run",
            "pushed.csv",
            KafkaServer.shared().address(),
            "external:FolderWriter",
            "--key",
            "id",
            "--plugin",
            "writer.jar",
            "--sink-option",
            "push.job.dual.write.target.regions=east,west",
            "--sink-option",
            "push.job.external.storage.root=store");

    assertThat(result.exitCode()).as(result.err()).isZero();
    KafkaServer.Stored record = new KafkaServer.Stored("{\"id\":1}", "{\"id\":1,\"name\":\"Ada\"}");
    assertThat(KafkaServer.shared().read("pushed")).containsExactly(record);
    for (String region : List.of("east", "west")) {
      assertThat(
              folder.resolve(
                  "store/"
                      + region
                      + "/pushed/"
                      + HexFormat.of().formatHex(record.key().getBytes(UTF_8))))
          .hasContent(record.value());
    }
  }
}
