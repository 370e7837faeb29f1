package dev.outfall.bench;

import dev.outfall.bench.Scores.Score;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Locale;

/** Writes the saved scores into docs/performance.md, as a table and a chart. */
public final class Report {
  private static final Path PAGE = Path.of("docs/performance.md");
  private static final String BEGIN = "<!-- bench/run report writes from here -->\n";
  private static final String END = "<!-- to here -->\n";

  private Report() {}

  /** Takes no arguments of its own. */
  public static void main(String[] unused) throws IOException {
    Collection<Score> scores = Scores.read();
    String page = Files.readString(PAGE);
    String before = page.substring(0, page.indexOf(BEGIN) + BEGIN.length());
    Files.writeString(PAGE, before + section(scores) + page.substring(page.indexOf(END)));
    Files.writeString(PAGE.resolveSibling("performance.svg"), Chart.of(scores));
    System.out.println("Wrote " + scores.size() + " ratios to " + PAGE + " and its chart");
  }

  /** Returns a number to three significant digits. */
  static String figure(double value) {
    return BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }

  private static String section(Collection<Score> scores) throws IOException {
    StringBuilder text = new StringBuilder();
    text.append(
        """
        Measured on %d cores of an %s, with Java %d.

        ![Each ratio as a share of its goal](performance.svg)

        | Work | `bench/run …` | Outfall | Beside | Ratio | Goal | Peak MiB |
        |---|---|---|---|---|---|---|
        """
            .formatted(
                Runtime.getRuntime().availableProcessors(),
                processor(),
                Runtime.version().feature()));
    for (Score score : scores) {
      text.append(
          String.format(
              Locale.ROOT,
              "| %s | `%s` | %s s | %s, %s s | %.2f | %s%s | %.0f |\n",
              score.work(),
              score.command(),
              figure(score.seconds()),
              score.peer().replace("|", "\\|"),
              figure(score.peerSeconds()),
              score.ratio(),
              figure(score.goal()),
              score.met() ? "" : ", **missed**",
              score.peakMebibytes()));
    }
    return text.append('\n').toString();
  }

  private static String processor() throws IOException {
    return Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
        .filter(line -> line.startsWith("model name"))
        .map(line -> line.substring(line.indexOf(':') + 1).replaceAll("\\((R|TM)\\)", "").strip())
        .findFirst()
        .orElse("unnamed processor");
  }
}
