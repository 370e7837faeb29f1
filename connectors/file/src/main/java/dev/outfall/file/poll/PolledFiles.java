package dev.outfall.file.poll;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import dev.outfall.file.io.FilePaths;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.read.FileTable;
import dev.outfall.file.read.ForwardingWriter;
import dev.outfall.file.read.TableContents;
import java.util.List;
import java.util.OptionalLong;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The files of one poll, whose position moves every so many rows and after the last.
 *
 * @param files one for each input of the table's contents
 * @param rereads whether a file that seems to have changed is read again, and not refused
 */
record PolledFiles(
    FileTable table, List<NewFile> files, FilePosition position, int chunkRows, boolean rereads)
    implements SourceTable {

  @Override
  public Resource resource() {
    return table.resource();
  }

  @Override
  public List<Part> split() {
    return List.of(new Part("", estimatedRows().orElse(0), out -> new Copy(out).run()));
  }

  @Override
  public OptionalLong estimatedRows() {
    long done = files.stream().mapToLong(NewFile::done).sum();
    // An estimate from a sample may fall short of what has been read.
    return table.estimatedRows().stream()
        .map(all -> all - done)
        .filter(left -> left >= 0)
        .findFirst();
  }

  @Override
  public boolean reads(String location) {
    return table.reads(location);
  }

  @Override
  public boolean typesAreInferred() {
    return true;
  }

  @Override
  public SourceTable conformTo(List<Field> destination) {
    try {
      return new PolledFiles(table.conformTo(destination), files, position, chunkRows, rereads);
    } catch (OutfallException e) {
      files.forEach(NewFile::requireStill);
      throw e;
    }
  }

  @Override
  public SourceTable writtenUnder(WritePolicy policy) {
    for (NewFile file : files) {
      if (!file.change().equals(NewFile.Change.NONE) && !policy.mode().needsKey()) {
        throw wouldDouble(file);
      }
    }
    return new PolledFiles(table, files, position, chunkRows, policy.mode().needsKey());
  }

  private static OutfallException wouldDouble(NewFile file) {
    return new OutfallException(ErrorCode.CONFLICT, file.path() + " " + file.change().problem())
        .hint(
            file.change().hint()
                + " To start afresh, empty the table and run outfall reset --all with the same arguments.");
  }

  /** Leaves a file before its end. */
  private static final class Enough extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  /** Counts the rows on their way, to end an epoch after each chunk of them. */
  private final class Copy extends ForwardingWriter {
    private final FilePosition next;
    private int input;
    private long delivered;
    private long total;

    private int undeclared;
    private boolean advanced;

    Copy(RowWriter out) {
      super(out);
      next = position.withColumns(resource().fields(), table.contents().history());
    }

    void run() {
      TableContents.Copier copier = table.copier(this);
      for (; input < files.size(); input++) {
        NewFile file = files.get(input);
        total = table.contents().rows(input);
        // One without rows stays unread, so that it can still be filled.
        if (total > 0 && file.done() < file.end()) {
          try {
            copy(file, copier);
          } catch (Enough e) {
            copier = table.copier(this);
          }
          passed(file, total, true);
        }
      }
      if (undeclared > 0 || !advanced) {
        out.advance(next.toBytes());
      }
    }

    @Override
    public int beginMany(int rows, long bytes) {
      long left = Math.min(chunkRows - undeclared, files.get(input).end() - delivered);
      int allowed = (int) Math.max(1, Math.min(rows, left));
      return super.beginMany(allowed, bytes * allowed / rows);
    }

    @Override
    protected void end(int rows) {
      out.end();
      count(rows);
    }

    @Override
    public void reject(String raw, OutfallException error) {
      super.reject(raw, error);
      count(1);
    }

    @Override
    public void reject(List<? extends @Nullable Object> values, OutfallException error) {
      super.reject(values, error);
      count(1);
    }

    /** A bad row counts too, so that a run which goes on passes over it. */
    private void count(int rows) {
      delivered += rows;
      undeclared += rows;
      if (delivered >= files.get(input).end()) {
        files.get(input).requireStill();
        throw new Enough();
      }
      // After its last row, the file is first checked against its hash.
      if (undeclared >= chunkRows && delivered < total) {
        files.get(input).requireStill();
        passed(files.get(input), delivered, false);
      }
    }

    private void copy(NewFile file, TableContents.Copier copier) {
      file.requireStill();
      delivered = file.done();
      long toSkip = file.done();
      List<Long> slices = table.contents().slices(input);
      try {
        for (int slice = 0; slice < slices.size(); slice++) {
          if (toSkip < slices.get(slice)) {
            copier.copy(input, slice, toSkip);
          }
          toSkip = Math.max(0, toSkip - slices.get(slice));
        }
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.INTERRUPTED) {
          file.requireStill();
        }
        throw e;
      }
    }

    private void passed(NewFile file, long rows, boolean whole) {
      StoredFile bytes = file.file().bytes();
      // Parquet is read in pieces, so its checksum costs a download.
      OptionalLong content =
          rereads && file.file().lines().isEmpty() ? bytes.content() : bytes.knownContent();
      next.files().put(FilePaths.absolute(file.path()), file.planned().after(rows, whole, content));
      if (undeclared >= chunkRows) {
        out.advance(next.toBytes());
        undeclared = 0;
        advanced = true;
      }
    }
  }
}
