package dev.outfall.bench;

import dev.outfall.bench.Scores.Score;
import java.util.Collection;
import java.util.Locale;

/** Draws each score as a bar, on a scale that puts all goals on one line. */
final class Chart {
  private static final int LABELS = 520;
  private static final int GOAL = 200;
  private static final int ROW = 22;
  private static final int TOP = 28;

  private Chart() {}

  static String of(Collection<Score> scores) {
    StringBuilder bars = new StringBuilder();
    int y = TOP;
    long longest = GOAL;
    for (Score score : scores) {
      long length = Math.round(GOAL * score.ratio() / score.goal());
      longest = Math.max(longest, length);
      bars.append(
          String.format(
              Locale.ROOT,
              """
              <text x="%d" y="%d" text-anchor="end">%s</text>
              <rect x="%d" y="%d" width="%d" height="14" fill="%s"/>
              <text x="%d" y="%2$d">%.2f, goal %s</text>
              """,
              LABELS - 8,
              y + 12,
              (score.work() + " / " + score.peer()).replace("&", "&amp;").replace("<", "&lt;"),
              LABELS,
              y,
              length,
              score.met() ? "#2a6fb0" : "#d9822b",
              LABELS + Math.max(length, GOAL) + 6,
              score.ratio(),
              Report.figure(score.goal())));
      y += ROW;
    }
    return String.format(
        Locale.ROOT,
        """
        <svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" font-family="sans-serif" font-size="12">
        <rect width="%1$d" height="%2$d" fill="white"/>
        %3$s<path d="M%4$d %5$dV%2$d" stroke="black"/>
        <text x="%4$d" y="16" text-anchor="middle">The goal. Shorter is faster</text>
        </svg>
        """,
        LABELS + longest + 110,
        y,
        bars,
        LABELS + GOAL,
        TOP - 6);
  }
}
