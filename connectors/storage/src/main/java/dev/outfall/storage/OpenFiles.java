package dev.outfall.storage;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.internal.Parallel;
import dev.outfall.formats.output.FileEncoder;
import dev.outfall.formats.output.Slice;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * The files of one writer's epoch, within bounds on how many are open and on their memory together.
 * A thread borrows a file, and encodes into it outside the lock.
 *
 * @param <P> where rows go, such as a partition of a table
 * @param <F> what is known of a finished file
 */
public final class OpenFiles<P, F> {
  private static final long MEMORY = 80 << 20;
  private static final int MAX_FILES = 100_000;
  // A thread with fewer rows than this waits for a busy file, rather than begin another.
  private static final int WORTH_A_FILE = 4_096;
  // A file that has had none of so many rows is taken for done, as when rows come sorted.
  private static final long IDLE_ROWS = 100_000;

  public static final Option<Integer> MAX_OPEN_FILES =
      Option.integer(
              "max-open-files",
              "The most files that are written at once. Rows for others wait in a temporary file.",
              1,
              10_000)
          .withDefault("64");

  private record Key<P>(P place, int twin) {}

  /** What a sink decides about its files. Several threads ask at once. */
  public interface Layout<P, F> {
    /** Returns the columns of a place's files. */
    Resource columns(P place);

    /** Returns about how large a file grows before the next begins. */
    long fileSize(P place);

    /** Names a file. They are numbered as they begin. */
    Staged name(P place, int number);

    FileEncoder encoder(P place, OutputStream out);

    /** Comes once a file is whole and durable. */
    F finished(P place, Staged staged, OpenFile file);
  }

  private final class Slot {
    final Key<P> key;
    final int number = files++;
    final Staged staged;
    @Nullable OpenFile file;
    boolean busy = true;
    long usedAt;
    long memory;

    Slot(Key<P> key) {
      this.key = key;
      staged = layout.name(key.place, number);
    }

    OpenFile file() {
      if (file == null) {
        Upload upload = storage.stage(staged);
        file = new OpenFile(upload, layout.encoder(key.place, upload));
      }
      return file;
    }
  }

  private final Storage storage;
  private final Layout<P, F> layout;
  private final int maxOpen;
  private final BufferAllocator allocator;

  // The least recently used comes first.
  private final Map<Key<P>, Slot> open = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<Integer, F> finished = new TreeMap<>();
  private final List<String> staging = new ArrayList<>();
  private final Overflow<P> overflow = new Overflow<>();
  // The places whose further rows overflow: they found no room, or have lost their file once.
  private final Set<P> diverted = new HashSet<>();
  private boolean draining;
  private int files;
  private long rowsSeen;
  private long memory;
  private @Nullable RuntimeException failure;

  public OpenFiles(Storage storage, Layout<P, F> layout, int maxOpen, BufferAllocator allocator) {
    this.storage = storage;
    this.layout = layout;
    this.maxOpen = maxOpen;
    this.allocator = allocator;
  }

  public OpenFile.Written write(P place, Slice rows) {
    try {
      Slot slot = borrow(place, rows.size());
      if (slot == null) {
        return overflow.add(place, rows);
      }
      OpenFile.Written written = slot.file().write(rows);
      if (slot.file().size() >= layout.fileSize(place)) {
        finish(slot);
      } else {
        giveBack(slot);
      }
      for (Slot large = borrowIfOverMemory(); large != null; large = borrowIfOverMemory()) {
        shrink(large);
      }
      return written;
    } catch (RuntimeException e) {
      fail(e);
      throw e;
    }
  }

  /** Finishes every file, and returns all of them in the order in which they began. */
  public List<F> finishAll() {
    Parallel.forEach(slots(), this::finish);
    // From here on, each thread has one file at most, so there is always room.
    draining = true;
    Parallel.forEach(
        overflow.places(),
        Math.min(Parallel.WAITING, maxOpen),
        place -> {
          overflow.drain(place, layout.columns(place), allocator, rows -> write(place, rows));
          Slot last = take(new Key<>(place, 0));
          if (last != null) {
            finish(last);
          }
        });
    return List.copyOf(finished.values());
  }

  /** Finishes the files of places that get no more rows for now, which frees their memory. */
  public void finish(Predicate<P> places) {
    try {
      for (Slot slot : slots()) {
        Slot own = places.test(slot.key.place) ? take(slot.key) : null;
        if (own != null) {
          finish(own);
        }
      }
    } catch (RuntimeException e) {
      fail(e);
      throw e;
    }
  }

  /** Writes a file without rows, from which readers learn a table's columns. */
  public void writeEmpty(P place) {
    finish(begin(new Key<>(place, 0)));
  }

  /** Closes the open files, and returns the staging paths of all. */
  public synchronized List<String> close() {
    overflow.close();
    slots().stream().map(slot -> slot.file).filter(Objects::nonNull).forEach(OpenFile::close);
    return List.copyOf(staging);
  }

  private synchronized List<Slot> slots() {
    return List.copyOf(open.values());
  }

  /** Returns null for rows that are to overflow. */
  private @Nullable Slot borrow(P place, int rows) {
    while (true) {
      Slot oldest;
      synchronized (this) {
        rowsSeen += rows;
        if (!draining && diverted.contains(place)) {
          return null;
        }
        Key<P> key = new Key<>(place, 0);
        while (rows >= WORTH_A_FILE && !draining && hasRoom() && isBusy(key)) {
          key = new Key<>(place, key.twin + 1);
        }
        Slot slot = take(key);
        if (slot != null || hasRoom()) {
          return slot != null ? slot : begin(key);
        }
        oldest = open.values().iterator().next();
        if (oldest.busy || rowsSeen - oldest.usedAt < IDLE_ROWS) {
          diverted.add(place);
          return null;
        }
        oldest.busy = true;
        diverted.add(oldest.key.place);
      }
      finish(oldest);
    }
  }

  /** Waits for a file that is in use. Returns null if there is none by then. */
  private synchronized @Nullable Slot take(Key<P> key) {
    while (failure == null && isBusy(key)) {
      try {
        wait();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw OutfallException.stopped(e);
      }
    }
    if (failure != null) {
      throw failure;
    }
    Slot slot = open.get(key);
    if (slot != null) {
      slot.busy = true;
    }
    return slot;
  }

  private boolean isBusy(Key<P> key) {
    Slot slot = open.get(key);
    return slot != null && slot.busy;
  }

  private boolean hasRoom() {
    return open.size() < maxOpen;
  }

  private synchronized Slot begin(Key<P> key) {
    if (files == MAX_FILES) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              String.format(Locale.ROOT, "one commit would write more than %,d files", MAX_FILES))
          .hint("Raise the option file-size, or partition by columns with fewer values.");
    }
    Slot slot = new Slot(key);
    open.put(key, slot);
    staging.add(slot.staged.staging());
    return slot;
  }

  private synchronized @Nullable Slot borrowIfOverMemory() {
    if (memory <= MEMORY) {
      return null;
    }
    Slot largest =
        open.values().stream().max(Comparator.comparingLong(slot -> slot.memory)).orElseThrow();
    // The thread that has a busy file comes here next.
    return largest.busy ? null : take(largest.key);
  }

  /** What a flush does not free is the file's metadata, which only its end does. */
  private void shrink(Slot slot) {
    long before = slot.file().memory();
    slot.file().flush();
    if (slot.file().memory() > before / 2) {
      finish(slot);
    } else {
      giveBack(slot);
    }
  }

  private synchronized void giveBack(Slot slot) {
    long now = slot.file().memory();
    memory += now - slot.memory;
    slot.memory = now;
    slot.usedAt = rowsSeen;
    slot.busy = false;
    notifyAll();
  }

  private void finish(Slot slot) {
    OpenFile file = slot.file();
    file.finish();
    F made = layout.finished(slot.key.place, slot.staged, file);
    synchronized (this) {
      open.remove(slot.key);
      memory -= slot.memory;
      finished.put(slot.number, made);
      notifyAll();
    }
  }

  /** A file that failed is never given back, so those who wait for it must hear. */
  private synchronized void fail(RuntimeException e) {
    failure = failure == null ? e : failure;
    notifyAll();
  }
}
