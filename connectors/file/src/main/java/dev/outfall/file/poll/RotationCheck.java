package dev.outfall.file.poll;

import dev.outfall.api.Options;
import dev.outfall.file.io.RowSample;
import dev.outfall.file.io.TextScan;
import dev.outfall.file.options.FileOptions;
import dev.outfall.file.options.Format;
import dev.outfall.file.options.RotatedNames;
import dev.outfall.file.poll.FileProgress.Writer;
import java.util.Comparator;
import java.util.Optional;

/**
 * Tells a rotation from a backup that was followed by an edit. Both leave the old content under
 * another name, so a file that takes its place is new only if the old one behaved as a log, and
 * none of its rows comes again.
 */
record RotationCheck(FileMatcher matcher, Options options) {
  /** Returns the file whose rows an unread one may repeat. */
  Optional<FoundFile> repeatedBy(FoundFile file) {
    if (options.get(FileOptions.ROTATION).equals("trust")) {
      return Optional.empty();
    }
    String name = matcher.liveNameOf(file);
    // What seems a generation between two polls may be a backup of the present file.
    Optional<FoundFile> live =
        matcher
            .find(name)
            .filter(other -> other != file)
            .filter(other -> matcher.matchOf(other).isPresent() || !RotatedNames.isLog(name));
    return formerHolderOf(name)
        .filter(old -> !follows(file, old, name))
        .or(() -> live.filter(other -> mayShareRows(file, other)));
  }

  private Optional<FoundFile> formerHolderOf(String name) {
    return matcher.movedFrom(name).stream()
        .max(Comparator.comparing(old -> readOf(old).stamp().modified()));
  }

  private boolean follows(FoundFile file, FoundFile old, String name) {
    FileProgress.Lines read = readOf(old).text();
    // A backup is a plain copy.
    boolean moved =
        (read.inode() != 0 && read.inode() == old.bytes().inode())
            || RotatedNames.isPacked(old.name());
    boolean grew =
        read.writer() != Writer.DONE
            || old.text().filter(text -> text.length() > read.length()).isPresent();
    boolean named = RotatedNames.isLog(name);
    return (named && moved) || ((named || moved || grew) && !mayShareRows(file, old));
  }

  private boolean mayShareRows(FoundFile file, FoundFile other) {
    Optional<TextScan> own = file.text();
    Optional<TextScan> theirs = other.text();
    if (own.isEmpty() || theirs.isEmpty()) {
      return true;
    }
    boolean json = file.lineFormat().equals(Optional.of(Format.JSON));
    int head =
        json
            ? 0
            : options.find(FileOptions.SKIP_LINES).orElse(0)
                + options.get(FileOptions.SKIP_ROWS)
                + (options.get(FileOptions.HEADER) ? 1 : 0);
    return new RowSample(own.get(), json, head).occursIn(theirs.get());
  }

  private FileProgress readOf(FoundFile file) {
    return matcher.matchOf(file).orElseThrow().read();
  }
}
