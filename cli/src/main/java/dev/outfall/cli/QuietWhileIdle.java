package dev.outfall.cli;

import dev.outfall.engine.Report;

/** Shows a run that follows only while rows move, and once more as it begins to wait. */
final class QuietWhileIdle implements ProgressView {
  private final ProgressView view;
  private long rowsWhenIdle = -1;

  QuietWhileIdle(ProgressView view) {
    this.view = view;
  }

  @Override
  public void show(Report progress) {
    if (progress.rowsRead() != rowsWhenIdle) {
      view.show(progress);
      rowsWhenIdle = progress.phase() == Report.Phase.WAITING ? progress.rowsRead() : -1;
    }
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
