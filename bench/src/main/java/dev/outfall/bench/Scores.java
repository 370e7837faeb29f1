package dev.outfall.bench;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Keeps the results of races in a file, from which {@link Report} writes the docs. */
final class Scores {
  static final String OUTFALL = "Outfall";
  private static final Path FILE = Path.of("bench/target/scores.tsv");

  /**
   * One ratio.
   *
   * @param command the arguments of {@code bench/run} that measured it
   * @param goal the ratio that it should not pass
   */
  record Score(
      String work,
      String peer,
      String command,
      double seconds,
      double peerSeconds,
      double goal,
      double peakMebibytes) {
    double ratio() {
      return seconds / peerSeconds;
    }

    boolean met() {
      return ratio() <= goal;
    }
  }

  private Scores() {}

  /** Takes the medians of a race in which one contestant is named {@link #OUTFALL}. */
  static void add(String work, Map<String, Usage> medians, String peer, double goal) {
    Usage ours = requireNonNull(medians.get(OUTFALL));
    add(work, ours, peer, requireNonNull(medians.get(peer)).seconds(), goal);
  }

  static void add(String work, Usage ours, String peer, double peerSeconds, double goal) {
    String line =
        String.format(
            Locale.ROOT,
            "%s\t%s\t%s\t%f\t%f\t%f\t%f%n",
            work,
            peer,
            System.getProperty("bench.command"),
            ours.seconds(),
            peerSeconds,
            goal,
            ours.peakMebibytes());
    try {
      Files.writeString(FILE, line, CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the latest score of each work against each peer. */
  static Collection<Score> read() throws IOException {
    Map<List<String>, Score> latest = new LinkedHashMap<>();
    for (String line : Files.readAllLines(FILE)) {
      String[] cells = line.split("\t", -1);
      latest.put(
          List.of(cells[0], cells[1]),
          new Score(
              cells[0],
              cells[1],
              cells[2],
              Double.parseDouble(cells[3]),
              Double.parseDouble(cells[4]),
              Double.parseDouble(cells[5]),
              Double.parseDouble(cells[6])));
    }
    return latest.values();
  }
}
