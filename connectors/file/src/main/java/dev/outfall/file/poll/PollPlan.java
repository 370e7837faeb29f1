package dev.outfall.file.poll;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.file.io.LineRange;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.io.TextScan;
import dev.outfall.file.options.FileOptions;
import dev.outfall.file.options.RotatedNames;
import dev.outfall.file.poll.FileProgress.Writer;
import dev.outfall.file.read.DataFile;
import dev.outfall.file.read.ReadSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Decides which rows of each file a poll delivers, and which files must first come to rest. */
final class PollPlan {
  // After so long, a file that was first seen while it was written is taken for an upload.
  private static final Duration UPLOAD_IS_OVER = Duration.ofMinutes(10);

  private final FileMatcher matcher;
  private final ReadSettings reading;
  private final SettleTimer settling;
  private final boolean waited;
  private final NavigableMap<String, FileProgress> progress;
  private final Set<String> vacated = new HashSet<>();

  private final List<NewFile> delivered = new ArrayList<>();
  private final List<FoundFile> unsettled = new ArrayList<>();
  private final List<String> unfinished = new ArrayList<>();

  /**
   * Plans for files that are matched.
   *
   * @param waited whether a file that is still being written is now taken for a log
   */
  PollPlan(
      Map<String, FileProgress> read,
      FileMatcher matcher,
      ReadSettings reading,
      SettleTimer settling,
      boolean waited) {
    this.matcher = matcher;
    this.reading = reading;
    this.settling = settling;
    this.waited = waited;
    progress = new TreeMap<>(read);
    unsettled.addAll(matcher.busy());
    if (unsettled.isEmpty()) {
      List<FoundFile> files = oldestFirst(matcher.files());
      followRenames(files);
      files.forEach(this::plan);
    }
  }

  /** Returns the progress before any row is delivered, with each file under its present name. */
  NavigableMap<String, FileProgress> progress() {
    return progress;
  }

  List<NewFile> delivered() {
    return delivered;
  }

  List<FoundFile> unsettled() {
    return unsettled;
  }

  /** Returns the files at rest whose last line is left unread. */
  List<String> unfinished() {
    return unfinished;
  }

  /** Files come in path order, but a log's earlier generations come before it. */
  private List<FoundFile> oldestFirst(List<FoundFile> files) {
    Set<String> names = files.stream().map(FoundFile::name).collect(Collectors.toSet());
    Map<FoundFile, String> live = new HashMap<>();
    for (FoundFile file : files) {
      String former = matcher.matchOf(file).map(FileMatcher.Match::name).orElse(file.name());
      String original = RotatedNames.original(former);
      live.put(file, names.contains(original) ? original : file.name());
    }
    return files.stream()
        .sorted(
            Comparator.comparing((FoundFile file) -> requireNonNull(live.get(file)))
                .thenComparing(file -> file.name().equals(live.get(file)))
                .thenComparing(file -> file.bytes().stamp().modified()))
        .toList();
  }

  private void followRenames(List<FoundFile> files) {
    Map<String, FileProgress> moved = new HashMap<>();
    for (FoundFile file : files) {
      FileMatcher.Match match = matcher.matchOf(file).orElse(null);
      if (match != null && !match.name().equals(file.name())) {
        progress.remove(match.name());
        boolean rotated = RotatedNames.isRotationOf(file.name(), match.name());
        if (rotated) {
          vacated.add(match.name());
        }
        moved.put(file.name(), rotated ? match.read().by(Writer.ROTATED) : match.read());
      }
    }
    moved.forEach(
        (name, read) -> {
          retire(name);
          progress.put(name, read);
        });
  }

  /** Frees a name. What was read under it stays known, as that file may come back. */
  private void retire(String name) {
    FileProgress read = progress.remove(name);
    if (read != null) {
      progress.put(read.retiredName(name), read.by(Writer.DONE));
    }
  }

  private void plan(FoundFile file) {
    FileProgress read = progress.get(file.name());
    if (read != null && matcher.matchOf(file).isPresent()) {
      planKnown(file, read);
      return;
    } else if (read != null && read.text().writer() == Writer.ROTATED && file.isSettled()) {
      retire(file.name());
      read = null;
    }
    boolean rotated =
        matcher.wasMissed(file) || !RotatedNames.original(file.name()).equals(file.name());
    boolean log =
        read == null && (RotatedNames.isLog(file.name()) || vacated.contains(file.name()));
    boolean takenAsItGrows =
        !file.isSettled()
            && (log || waited)
            && !matcher.wasMissed(file)
            && file.text().isPresent()
            && !file.mayBeACopy();
    if (file.bytes().size() == 0) {
      return;
    } else if (!file.isSettled() && !takenAsItGrows) {
      unsettled.add(file);
    } else if (read != null && !waited && file.bytes().hasChanged()) {
      // It may have been rotated since the others were looked at.
      unsettled.add(file);
    } else {
      NewFile.Change change =
          read != null
              ? NewFile.Change.REWRITTEN
              : new RotationCheck(matcher, reading.options())
                  .repeatedBy(file)
                  .map(old -> NewFile.Change.repeats(old.data().path()))
                  .orElse(NewFile.Change.NONE);
      Writer writer =
          rotated && file.isSettled()
              ? Writer.ROTATED
              : log ? Writer.LOGGING : file.isSettled() ? Writer.DONE : Writer.BUSY;
      planAfresh(file, writer, change);
    }
  }

  private void planAfresh(FoundFile file, Writer writer, NewFile.Change change) {
    if (file.text().isPresent()) {
      planLines(file, Optional.empty(), writer, change);
    } else {
      planWhole(file, Optional.empty(), change);
    }
  }

  private void planKnown(FoundFile file, FileProgress read) {
    FileProgress.Lines text = read.text();
    if (read.whole()
        && file.isUnchangedSince(read)
        && !(text.held() && takesOpenLine(file, text.writer()))) {
      if (text.held() && file.isSettled()) {
        unfinished.add(file.data().path());
      }
    } else if (file.beginsAs(read)) {
      TextScan scan = file.text().orElseThrow();
      if (read.whole()
          && file.lineFormat().orElseThrow().isCsv()
          && scan.continuesLastLine(FoundFile.startOf(read))) {
        planAfresh(file, Writer.LOGGING, NewFile.Change.LAST_LINE_GREW);
        return;
      }
      boolean grew = text.writer() == Writer.DONE && !text.held() && scan.length() > text.length();
      planLines(
          file, Optional.of(read), grew ? Writer.LOGGING : text.writer(), NewFile.Change.NONE);
    } else if (!file.isSettled() || !file.hasBytesOf(read)) {
      unsettled.add(file);
    } else {
      planWhole(file, Optional.of(read), NewFile.Change.NONE);
    }
  }

  private void planWhole(FoundFile file, Optional<FileProgress> read, NewFile.Change change) {
    StoredFile bytes = file.bytes();
    long done = read.map(FileProgress::rows).orElse(0L);
    boolean exact = read.filter(FileProgress::countsEmptyRows).isPresent();
    FileProgress planned =
        new FileProgress(
            bytes.stamp(), file.hash(), 0, false, OptionalLong.empty(), Optional.empty(), exact);
    if (!bytes.isObject() && bytes.hasChanged()) {
      unsettled.add(file);
    } else if (read.filter(FileProgress::whole).isPresent()) {
      // With its new time or tag in the position, later polls need not hash it.
      progress.put(file.name(), planned.after(done, true, bytes.knownContent()));
    } else {
      DataFile data = file.data().part(Optional.empty(), exact);
      delivered.add(new NewFile(data, planned, done, Long.MAX_VALUE, change, true));
    }
  }

  private void planLines(
      FoundFile file, Optional<FileProgress> read, Writer known, NewFile.Change change) {
    TextScan scan = file.text().orElseThrow();
    ResumePoint from = ResumePoint.of(read);
    RowsEnd end = new RowsEnd(scan.length(), true, RowsEnd.Rest.NOTHING);
    if (read.isPresent() || known != Writer.DONE || !scan.endsInLineBreak()) {
      try {
        end = RowsEnd.find(file, from.offset(), from.exact(), reading);
      } catch (OutfallException e) {
        // Half a header is no fault in a file that is still growing.
        if (e.code() == ErrorCode.INTERRUPTED
            || (waited && read.isPresent())
            || (file.isSettled() && !file.bytes().hasChanged())) {
          throw e;
        }
        unsettled.add(file);
        return;
      }
    }
    boolean open = end.rest() != RowsEnd.Rest.NOTHING;
    // Half a row in a file that seemed whole shows that it is a log.
    Writer writer =
        end.rest() == RowsEnd.Rest.PART_OF_A_ROW && known != Writer.ROTATED
            ? Writer.LOGGING
            : known;
    boolean held = open && !(takesOpenLine(file, writer) && file.isSettled());
    if (held && file.isSettled()) {
      unfinished.add(file.data().path());
    } else if (held && !waited && takesOpenLine(file, writer)) {
      unsettled.add(file);
    } else if (open && !held && scan.endsInCharacter()) {
      // A whole reading names the line.
      planWhole(file, Optional.empty(), change);
      return;
    }
    long length = held ? end.offset() : scan.length();
    long checksum = scan.checksumTo(length);
    StoredFile bytes = file.bytes();
    FileProgress planned =
        new FileProgress(
            bytes.stamp(),
            bytes.isObject() ? file.hash() : checksum,
            from.rowsBefore(),
            false,
            OptionalLong.empty(),
            Optional.of(
                new FileProgress.Lines(
                    length,
                    checksum,
                    from.offset(),
                    from.rowsBefore(),
                    writer,
                    held,
                    scan.inode())),
            from.exact());
    if (end.hasRows() || (open && !held)) {
      DataFile data =
          file.data().part(Optional.of(new LineRange(scan, from.offset(), length)), from.exact());
      boolean mustRest =
          (open && !held)
              || (read.isEmpty() && (writer == Writer.DONE || writer == Writer.ROTATED));
      delivered.add(new NewFile(data, planned, from.done(), Long.MAX_VALUE, change, mustRest));
    } else if (read.isPresent()) {
      progress.put(file.name(), planned.after(0, true, OptionalLong.empty()));
    }
  }

  /** Whether a last line without a line break is read, once the file is at rest. */
  private boolean takesOpenLine(FoundFile file, Writer writer) {
    return reading
        .options()
        .find(FileOptions.LAST_LINE)
        .map("read"::equals)
        .orElseGet(
            () ->
                switch (writer) {
                  case DONE, ROTATED -> true;
                  case BUSY -> settling.age(file.bytes()).compareTo(UPLOAD_IS_OVER) > 0;
                  case LOGGING -> false;
                });
  }
}
