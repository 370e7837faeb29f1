package dev.outfall.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks the links between pages. */
final class Links {
  private static final Pattern CODE = Pattern.compile("(?s)```.*?```");
  private static final Pattern LINK = Pattern.compile("]\\((?!\\w+:)([^)#]*)#?([^)]*)\\)");

  private Links() {}

  /**
   * Returns the links in the README, the changelog and the docs that lead to no file, or to no
   * heading there.
   */
  static List<String> broken(Path home) throws IOException {
    List<String> broken = new ArrayList<>();
    List<Path> pages =
        new ArrayList<>(List.of(home.resolve("README.md"), home.resolve("CHANGELOG.md")));
    try (Stream<Path> docs = Files.walk(home.resolve("docs"))) {
      docs.filter(path -> path.toString().endsWith(".md")).forEach(pages::add);
    }
    for (Path page : pages) {
      for (MatchResult link : LINK.matcher(prose(page)).results().toList()) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        if (!Files.exists(target)
            || !(link.group(2).isEmpty() || anchors(target).contains(link.group(2)))) {
          broken.add(home.relativize(page) + ": " + link.group());
        }
      }
    }
    return broken;
  }

  private static List<String> anchors(Path page) throws IOException {
    return prose(page)
        .lines()
        .filter(line -> line.startsWith("#"))
        .map(
            line -> line.replaceAll("^#+ |[^\\w -]", "").replace(' ', '-').toLowerCase(Locale.ROOT))
        .toList();
  }

  private static String prose(Path page) throws IOException {
    return CODE.matcher(Files.readString(page)).replaceAll("");
  }
}
