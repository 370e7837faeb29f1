package dev.outfall.storage;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;

/** Says what a failure of the disk means to a user. */
final class DiskErrors {
  private DiskErrors() {}

  static OutfallException explain(IOException e, Object path) {
    String file =
        e instanceof FileSystemException f && f.getFile() != null ? f.getFile() : "" + path;
    String reason =
        String.valueOf(e instanceof FileSystemException f ? f.getReason() : e.getMessage());
    if (e instanceof ClosedByInterruptException) {
      return OutfallException.stopped(e);
    } else if (e instanceof NoSuchFileException) {
      return new OutfallException(ErrorCode.NOT_FOUND, file + " does not exist", e)
          .hint("Check the path.");
    } else if (e instanceof AccessDeniedException || reason.contains("Read-only")) {
      return new OutfallException(ErrorCode.ACCESS_DENIED, "this user has no right to " + file, e)
          .hint("Check the permissions of it and of its folder.");
    } else if (e instanceof FileAlreadyExistsException || isNoFolder(e)) {
      return new OutfallException(
              ErrorCode.CONFLICT, "a file stands where a folder must be, at " + file, e)
          .hint("Move that file, or choose another path.");
    } else if (reason.contains("No space left") || reason.contains("quota exceeded")) {
      return new OutfallException(ErrorCode.IO, "the disk that holds " + file + " is full", e)
          .hint("Free some space, or write to another disk.");
    } else if (reason.contains("Too many open files")) {
      return new OutfallException(ErrorCode.IO, "the process has too many open files", e)
          .hint("Raise ulimit -n, or lower the option max-open-files.");
    }
    return new OutfallException(ErrorCode.IO, "the disk failed at " + file + ": " + reason, e);
  }

  /** Whether a step of the path is a file, so that nothing can lie below it. */
  static boolean isNoFolder(IOException e) {
    return e instanceof NotDirectoryException
        || (e instanceof FileSystemException f && "Not a directory".equals(f.getReason()));
  }
}
