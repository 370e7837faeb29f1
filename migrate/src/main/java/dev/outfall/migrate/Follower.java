package dev.outfall.migrate;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Daemons;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Run;
import dev.outfall.migrate.Journal.Mark;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Applies the source's changes, and stands still whenever a cutover asks it to.
 *
 * @param watch starts a run that follows and waits for it, and throws its error
 */
record Follower(
    Pipeline pipeline, Site site, Migration.Observer observer, Consumer<Supplier<Run>> watch) {
  /** How often it looks for a cutover. */
  static final Duration GLANCE = Duration.ofMillis(500);

  /** Returns true once a cutover has ended it, and false if the user has stopped it. */
  boolean run() {
    while (awaitsTurn()) {
      observer.step(
          "Following the source. To switch, stop its application and run outfall cutover.");
      if (!followUntilPaused()) {
        return false;
      }
    }
    return true;
  }

  /** Waits while a cutover is under way, and says whether that has given up. */
  private boolean awaitsTurn() {
    if (site.has(Mark.PAUSE)) {
      observer.step(
          "A cutover has begun, so the follower stands still. If that was killed, run it again.");
    }
    while (site.has(Mark.PAUSE)) {
      if (site.has(Mark.DONE)) {
        return false;
      }
      LockSupport.parkNanos(GLANCE.toNanos());
    }
    return true;
  }

  /** Returns false if the user has stopped it. */
  private boolean followUntilPaused() {
    AtomicBoolean paused = new AtomicBoolean();
    Supplier<Run> start =
        () -> {
          Run run = pipeline.start();
          Daemons.named("outfall-cutover")
              .newThread(
                  () -> {
                    while (!run.awaitFor(GLANCE)) {
                      if (isPausedAsFarAsKnown()) {
                        paused.set(true);
                        run.stop();
                      }
                    }
                  })
              .start();
          return run;
        };
    try {
      watch.accept(start);
    } catch (OutfallException e) {
      // A cutover's own run may have taken over first.
      if (e.code() != ErrorCode.FENCED || !(paused.get() || site.has(Mark.PAUSE))) {
        throw e;
      }
      return true;
    }
    return paused.get();
  }

  /** The follower itself tries again, or stops, when the destination is away. */
  private boolean isPausedAsFarAsKnown() {
    try {
      return site.has(Mark.PAUSE);
    } catch (OutfallException e) {
      return false;
    }
  }
}
