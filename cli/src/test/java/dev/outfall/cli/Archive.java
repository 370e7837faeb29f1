package dev.outfall.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** An unpacked archive of Outfall. */
record Archive(Path home) {
  /** Returns the jars of third parties that no line of its NOTICE names. */
  List<String> jarsWithoutNotice() throws IOException {
    List<String> patterns =
        Files.readAllLines(home.resolve("NOTICE")).stream()
            .filter(line -> line.startsWith("  "))
            .flatMap(line -> Stream.of(line.substring(line.lastIndexOf(": ") + 2).split(" ", -1)))
            .map(name -> name.replace("*", ".*") + "-[0-9].*\\.jar")
            .toList();
    return files(".jar").stream()
        .map(jar -> jar.getFileName().toString())
        .filter(name -> !name.startsWith("outfall") && patterns.stream().noneMatch(name::matches))
        .toList();
  }

  private List<Path> files(String ending) throws IOException {
    try (Stream<Path> all = Files.walk(home)) {
      return all.filter(path -> path.toString().endsWith(ending))
          .filter(path -> !path.startsWith(home.resolve("licenses")))
          .toList();
    }
  }
}
