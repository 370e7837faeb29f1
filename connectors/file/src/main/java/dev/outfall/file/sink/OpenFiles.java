package dev.outfall.file.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.formats.output.Slice;
import dev.outfall.storage.Staged;
import dev.outfall.storage.Upload;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * The files of one writer's epoch, within bounds on how many are open and on their memory together.
 * A thread borrows a file, and encodes into it outside the lock.
 */
final class OpenFiles {
  private static final long MEMORY = 80 << 20;
  private static final int MAX_FILES = 100_000;
  // A thread with fewer rows than this waits for a busy file, rather than begin another.
  private static final int WORTH_A_FILE = 4_096;
  // A file that has had none of so many rows is taken for done, as when rows come sorted.
  private static final long IDLE_ROWS = 100_000;
  private static final DateTimeFormatter STAMP =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmssSSS", Locale.ROOT).withZone(ZoneOffset.UTC);

  private record Key(Place place, int twin) {}

  /** A file that is staged, and the table that it belongs to. */
  record Finished(int number, String table, Staged staged, DataFile file) {}

  private final class Slot {
    final Key key;
    final int number = files++;
    final Staged staged;
    @Nullable OpenFile file;
    boolean busy = true;
    long usedAt;
    long memory;

    Slot(Key key) {
      this.key = key;
      String name =
          String.format(Locale.ROOT, "part-%s-%05d%s", epoch, number, settings.format().ending());
      staged =
          new Staged(
              Folder.STAGING + stagingNames.get(),
              key.place.table().table().folder() + key.place.path() + name);
    }

    OpenFile file() {
      if (file == null) {
        Upload upload = folder.storage().stage(folder.resolve(staged));
        file = new OpenFile(upload, settings.format().open(key.place.table().fileFields(), upload));
      }
      return file;
    }
  }

  private final Folder folder;
  private final FolderSettings settings;
  private final Supplier<String> stagingNames;
  private final BufferAllocator allocator;
  private final String epoch;
  // The least recently used comes first.
  private final Map<Key, Slot> open = new LinkedHashMap<>(16, 0.75f, true);
  private final List<Finished> finished = new ArrayList<>();
  private final Overflow overflow = new Overflow();
  // The places whose further rows overflow: they found no room, or have lost their file once.
  private final Set<Place> diverted = new HashSet<>();
  private boolean draining;
  private int files;
  private long rowsSeen;
  private long memory;
  private @Nullable RuntimeException failure;

  OpenFiles(
      Folder folder, FolderSettings settings, Supplier<String> stagingNames, SinkContext context) {
    this.folder = folder;
    this.settings = settings;
    this.stagingNames = stagingNames;
    allocator = context.allocator();
    // Names sort as the files were written.
    epoch = STAMP.format(context.clock().instant()) + "-" + Owner.unique();
  }

  OpenFile.Written write(Place place, Slice rows) {
    try {
      Slot slot = borrow(place, rows.size());
      if (slot == null) {
        return overflow.add(place, rows);
      }
      OpenFile.Written written = slot.file().write(rows);
      if (slot.file().size() >= settings.fileSize()) {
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
  List<Finished> finishAll() {
    Parallel.forEach(slots(), this::finish);
    // From here on, each thread has one file at most, so there is always room.
    draining = true;
    Parallel.forEach(
        overflow.places(),
        Math.min(Parallel.THREADS, settings.maxOpenFiles()),
        place -> {
          overflow.drain(place, allocator, rows -> write(place, rows));
          Slot last = take(new Key(place, 0));
          if (last != null) {
            finish(last);
          }
        });
    return finished.stream().sorted(Comparator.comparingInt(Finished::number)).toList();
  }

  /** Finishes the files of a table that gets no more rows for now, which frees their memory. */
  void finish(TableWriter table) {
    try {
      for (Slot slot : slots()) {
        Slot own = slot.key.place.table().equals(table) ? take(slot.key) : null;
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
  void writeEmpty(TableWriter table) {
    finish(begin(new Key(new Place(table, "", Map.of()), 0)));
  }

  /** Closes the open files, and returns the staging paths of all. */
  synchronized List<String> close() {
    overflow.close();
    slots().stream().map(slot -> slot.file).filter(Objects::nonNull).forEach(OpenFile::close);
    return Stream.concat(
            slots().stream().map(slot -> slot.staged), finished.stream().map(Finished::staged))
        .map(staged -> folder.path(staged.staging()))
        .toList();
  }

  private synchronized List<Slot> slots() {
    return List.copyOf(open.values());
  }

  /** Returns null for rows that are to overflow. */
  private @Nullable Slot borrow(Place place, int rows) {
    while (true) {
      Slot oldest;
      synchronized (this) {
        rowsSeen += rows;
        if (!draining && diverted.contains(place)) {
          return null;
        }
        Key key = new Key(place, 0);
        while (rows >= WORTH_A_FILE && !draining && hasRoom() && isBusy(key)) {
          key = new Key(place, key.twin + 1);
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
  private synchronized @Nullable Slot take(Key key) {
    while (failure == null && isBusy(key)) {
      try {
        wait();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new OutfallException(ErrorCode.INTERRUPTED, "the run was stopped", e);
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

  private boolean isBusy(Key key) {
    Slot slot = open.get(key);
    return slot != null && slot.busy;
  }

  private boolean hasRoom() {
    return open.size() < settings.maxOpenFiles();
  }

  private synchronized Slot begin(Key key) {
    if (files == MAX_FILES) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              String.format(Locale.ROOT, "one commit would write more than %,d files", MAX_FILES))
          .hint("Raise the option file-size, or partition by columns with fewer values.");
    }
    Slot slot = new Slot(key);
    open.put(key, slot);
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
    Place place = slot.key.place;
    DataFile made =
        new DataFile(
            slot.staged.target(),
            file.size(),
            file.rows(),
            place.table().fileFields(),
            place.values());
    synchronized (this) {
      open.remove(slot.key);
      memory -= slot.memory;
      finished.add(new Finished(slot.number, place.table().table().name(), slot.staged, made));
      notifyAll();
    }
  }

  /** A file that failed is never given back, so those who wait for it must hear. */
  private synchronized void fail(RuntimeException e) {
    failure = failure == null ? e : failure;
    notifyAll();
  }
}
