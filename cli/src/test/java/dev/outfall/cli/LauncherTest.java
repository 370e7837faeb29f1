package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.json.PackageVersion;
import dev.outfall.fixtures.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/**
 * Outfall as people get it: a fresh checkout, the archive, and the artifacts that a third party
 * builds on.
 */
class LauncherTest extends CommandCase {
  private static final Path ROOT = Path.of(System.getProperty("outfall.root"));

  @Test
  void aCheckoutBuildsOnceAndItsArchiveRunsElsewhereWithAThirdPartysSink() throws Exception {
    String readme =
        Files.readAllLines(ROOT.resolve("README.md")).stream()
            .filter(line -> line.startsWith("$ ./outfall"))
            .map(line -> line.substring(2))
            .findFirst()
            .orElseThrow();
    Path checkout = copyOfCheckout();

    buildsOnceForTwoStarts();
    shell("cd 'my checkout' && " + readme);
    assertThat(sql("my checkout/shop.db", "SELECT count(*) > 0 FROM orders")).isEqualTo("1");

    Path home = Programs.serverFolder();
    try {
      shell(
          "cd 'my checkout' && tar -xzf $(scripts/package archive) --strip-components=1 -C "
              + home);
      assertThat(Links.broken(home)).isEmpty();
      assertThat(new Archive(home).jarsWithoutNotice()).isEmpty();
      assertThat(home.resolve("licenses"))
          .isDirectoryRecursivelyContaining("glob:**/arrow-vector-*/META-INF/NOTICE");
      theArchiveRuns(home, readme);
      aPluginKeepsItsOwnLibraries(home);
    } finally {
      Programs.run("rm", "-rf", home.toString());
    }

    // A build that cannot succeed shows soonest that one is begun.
    Files.writeString(checkout.resolve("pom.xml"), "broken");
    assertThat(finish(launch(List.of("./link", "--version"))).err())
        .contains("Building", "Maven failed");
  }

  @Test
  void theBomListsEveryModuleThatShips() throws IOException {
    Function<String, List<String>> own =
        pom ->
            Pattern.compile("dev.outfall</groupId>\\s*<artifactId>(.*?)<")
                .matcher(pom)
                .results()
                .map(found -> found.group(1))
                .toList();
    List<String> modules = new ArrayList<>(own.apply(Files.readString(ROOT.resolve("pom.xml"))));
    modules.removeAll(List.of("outfall-parent", "outfall-fixtures"));

    assertThat(own.apply(Files.readString(ROOT.resolve("bom/pom.xml"))))
        .containsAll(modules)
        .contains("outfall-api");
  }

  private void buildsOnceForTwoStarts() throws Exception {
    Files.createSymbolicLink(folder.resolve("link"), Path.of("my checkout/outfall"));
    // The shell spells the name, so that it does not depend on this JVM's locale.
    Process piped =
        launch(
            List.of(
                "bash",
                "-c",
                "name=$(printf 'caf\\303\\251'); echo '{\"a\":1}' | ./link run - \"sqlite:$name.db\" --into \"$name\" && mv \"$name.db\" x.db"));
    Process version = launch(List.of("./link", "--version"));
    Result loaded = finish(piped);
    Result told = finish(version);

    assertThat(loaded.exitCode()).as(loaded.err()).isZero();
    assertThat(sql("x.db", "SELECT a FROM café")).isEqualTo("1");
    assertThat(told.out()).matches("outfall [0-9]\\S+\n");
    assertThat(loaded.err() + told.err())
        .containsOnlyOnce("Building")
        .doesNotContainIgnoringCase("warning");
    assertThat(finish(launch(List.of("./link", "--version"))))
        .isEqualTo(new Result(0, told.out(), ""));
  }

  /** As a user who is not root, and who has no home to keep a cache in. */
  private void theArchiveRuns(Path home, String readme) throws Exception {
    String said =
        Programs.runAsServer(
            "bash",
            "-c",
            "cd %s && export HOME=/nonexistent XDG_CACHE_HOME= && id -u && %s"
                .formatted(home, readme));

    assertThat(said).doesNotStartWith("0\n").contains("Wrote ");
    assertThat(Database.sqlite(home.resolve("shop.db")).sql("SELECT count(*) > 0 FROM orders"))
        .isEqualTo("1");
    assertThat(
            shell(
                "source %s/share/bash-completion/completions/outfall; COMP_WORDS=(outfall run --dead-letter-o) COMP_CWORD=2; _complete_outfall 2>/dev/null; echo ${COMPREPLY[*]}"
                    .formatted(home)))
        .isEqualTo("--dead-letter-option\n");
  }

  private void aPluginKeepsItsOwnLibraries(Path home) throws Exception {
    installFromThisBuild();
    shell(". 'my checkout/scripts/maven.sh' && cd 'my checkout/examples' && mvn -B -q package");
    String jar = "'my checkout/examples/sink/target/journal-sink.jar'";
    file("rows.ndjson", "{\"id\":1}\n");

    String outfall = "XDG_CACHE_HOME=$PWD " + home + "/bin/outfall ";
    String listed = shell(outfall + "connectors journal --plugin " + jar);
    shell(
        "cp " + jar + " " + home + "/plugins/ && " + outfall + "run rows.ndjson journal:rows.log");

    file("visits.log", "id&page\nid=1&page=%2Fcart\n");
    assertThat(
            shell(
                outfall
                    + "run formlog:. - --table visits --plugin 'my checkout/examples/source/target/formlog-source.jar'"))
        .contains("{\"id\":\"1\",\"page\":\"/cart\"}");
    assertThat(listed).contains("Jackson 2.18.2");
    assertThat(PackageVersion.VERSION.toString()).isNotEqualTo("2.18.2");
    assertThat(folder.resolve("rows.log")).hasContent("[\"rows\",\"1\"]");
  }

  /** Installs the artifacts that a sink's author needs, without compiling them again. */
  private void installFromThisBuild() throws Exception {
    for (String module : List.of("api", "engine", "testkit")) {
      shell("mkdir 'my checkout/%s/target'".formatted(module));
      Programs.run(
          "cp",
          "-R",
          ROOT.resolve(module + "/target/classes").toString(),
          folder.resolve("my checkout/" + module + "/target").toString());
    }
    shell(
        "cd 'my checkout' && . scripts/maven.sh && mvn -B -q -Dmaven.main.skip -Dmaven.test.skip -pl bom,testkit -am install");
  }

  private String shell(String script) throws Exception {
    Result result = finish(launch(List.of("bash", "-c", script)));
    assertThat(result.exitCode()).as(result.out() + result.err()).isZero();
    return result.out();
  }

  private Path copyOfCheckout() throws IOException {
    Path checkout = Files.createDirectory(folder.resolve("my checkout"));
    String copy =
        "cd \"$0\" && tar -cf - --exclude=target outfall scripts .mvn README.md CHANGELOG.md LICENSE NOTICE docs examples pom.xml */pom.xml */*/pom.xml */src/main */*/src/main | tar -xf - -C \"$1\"";
    Programs.run("bash", "-c", copy, ROOT.toString(), checkout.toString());
    return checkout;
  }
}
