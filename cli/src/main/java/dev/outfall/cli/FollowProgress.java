package dev.outfall.cli;

import dev.outfall.engine.Report;
import java.time.Duration;

/** Shows a run that follows: table by table at first, then one line, and nothing while idle. */
final class FollowProgress implements ProgressView {
  // Longer than the gap between two commits of a steady stream.
  private static final Duration LULL = Duration.ofSeconds(2);
  private static final Duration BETWEEN_NOTICES = Duration.ofSeconds(10);

  private final ProgressView view;
  private boolean loaded;
  private boolean idle;
  private long rows;
  private Duration lastMoved = Duration.ZERO;
  private Duration nextNotice = Duration.ZERO;

  FollowProgress(ProgressView view) {
    this.view = view;
  }

  @Override
  public void show(Report progress) {
    Duration now = progress.elapsed();
    boolean retrying = Words.isRetrying(progress);
    boolean waiting = progress.phase() == Report.Phase.WAITING && !retrying;
    if (retrying || progress.rowsRead() != rows) {
      rows = progress.rowsRead();
      lastMoved = now;
      idle = false;
    }
    loaded |= waiting;
    if (!loaded) {
      view.show(progress);
    } else if (!idle) {
      idle = waiting && now.minus(lastMoved).compareTo(LULL) >= 0 && now.compareTo(nextNotice) >= 0;
      String written = Words.count(progress.rowsWritten(), "row");
      if (idle) {
        nextNotice = now.plus(BETWEEN_NOTICES);
        String line = "Caught up with what the source has sent, after %s. Waiting for more.";
        view.showLine(now, line.formatted(written), true);
      } else {
        String doing = retrying ? "Trying again" : "Following";
        view.showLine(
            now, "%s, %s: %s".formatted(doing, Words.time(now.toSeconds()), written), false);
      }
    }
  }

  @Override
  public void showLine(Duration elapsed, String line, boolean urgent) {
    view.showLine(elapsed, line, urgent);
  }

  @Override
  public void warn(String warning) {
    view.warn(warning);
  }

  @Override
  public void clear() {
    view.clear();
  }
}
