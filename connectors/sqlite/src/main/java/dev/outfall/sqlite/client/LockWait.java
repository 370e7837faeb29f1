package dev.outfall.sqlite.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.FileConnector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import org.sqlite.BusyHandler;

/** Waits for a locked file until the time is up or the run is cancelled, and names the holder. */
public final class LockWait extends BusyHandler {
  private static final Duration PAUSE = Duration.ofMillis(5);
  private static final Pattern LOCK =
      Pattern.compile("[0-9]+: +POSIX +ADVISORY +(READ|WRITE) +([0-9]+) +\\w+:\\w+:([0-9]+) .*");

  private final Path file;
  private final Duration limit;
  private final BooleanSupplier cancelled;
  private long since;
  private volatile boolean gaveUp;

  LockWait(Path file, Duration limit, BooleanSupplier cancelled) {
    this.file = file;
    this.limit = limit;
    this.cancelled = cancelled;
  }

  @Override
  protected int callback(int earlierCalls) {
    if (earlierCalls == 0) {
      since = System.nanoTime();
    }
    if (cancelled.getAsBoolean()
        || Duration.ofNanos(System.nanoTime() - since).compareTo(limit) >= 0) {
      gaveUp = true;
      return 0;
    }
    LockSupport.parkNanos(PAUSE.toNanos());
    return 1;
  }

  boolean gaveUp() {
    return gaveUp;
  }

  OutfallException error() {
    if (cancelled.getAsBoolean()) {
      return new OutfallException(ErrorCode.INTERRUPTED, "it was interrupted");
    }
    return FileConnector.stillLocked(holder().orElse("another connection"), limit);
  }

  /** Linux lists locks by inode. A writer is the likelier culprit, so it comes first. */
  private Optional<String> holder() {
    try {
      Set<String> inodes = new HashSet<>();
      for (Path locked : List.of(file, Path.of(file + "-shm"))) {
        if (Files.exists(locked)) {
          inodes.add(Files.getAttribute(locked, "unix:ino").toString());
        }
      }
      return Files.readAllLines(Path.of("/proc/locks")).stream()
          .map(LOCK::matcher)
          .filter(lock -> lock.matches() && inodes.contains(lock.group(3)))
          .sorted(Comparator.comparing(lock -> lock.group(1).equals("READ")))
          .map(lock -> Long.parseLong(lock.group(2)))
          .filter(pid -> pid > 0 && pid != ProcessHandle.current().pid())
          .findFirst()
          .map(FileConnector::process);
    } catch (IOException | UnsupportedOperationException e) {
      return Optional.empty();
    }
  }
}
