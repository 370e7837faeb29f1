package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class LauncherTest extends CommandCase {
  @Test
  void theLauncherBuildsOnceForTwoStartsAndAgainAfterAChange() throws Exception {
    Path checkout = copyOfCheckout();
    Path extra =
        Files.writeString(checkout.resolve("cli/src/main/java/Extra.java"), "class Extra {}");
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

    Files.delete(extra);
    Result rebuilt = finish(launch(List.of("./link", "--version")));
    assertThat(rebuilt.out()).isEqualTo(told.out());
    assertThat(rebuilt.err()).contains("Building");
  }

  private Path copyOfCheckout() throws IOException {
    Path checkout = Files.createDirectory(folder.resolve("my checkout"));
    String copy =
        """
        cd "$0" && tar -cf - outfall scripts .mvn pom.xml */pom.xml */*/pom.xml */src/main */*/src/main |
          tar -xf - -C "$1"
        """;
    Programs.run("bash", "-c", copy, System.getProperty("outfall.root"), checkout.toString());
    return checkout;
  }
}
