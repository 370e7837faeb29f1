package dev.outfall.sqlite.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteErrors;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.sqlite.SQLiteOpenMode;

/** The file that a run writes: made if it is missing, and removed again if the run then fails. */
public final class Destination {
  private final Path path;
  private final Duration lockTimeout;
  private boolean created;

  public Destination(Path path, Duration lockTimeout) {
    this.path = path;
    this.lockTimeout = lockTimeout;
  }

  /** Returns a connection that holds the write lock. */
  public Database lock(BooleanSupplier cancelled) {
    while (true) {
      createIfMissing();
      Optional<Object> identity = identity();
      Database database = Database.open(path, SQLiteOpenMode.READWRITE, lockTimeout, cancelled);
      try {
        database.execute("PRAGMA foreign_keys = OFF");
        // Fewer and larger writes. A file that holds anything keeps the page size that it has.
        database.execute("PRAGMA page_size = 16384");
        database.execute("PRAGMA cache_size = -32768");
        database.execute("BEGIN IMMEDIATE");
      } catch (OutfallException e) {
        database.close();
        if (identity.equals(identity())) {
          throw e;
        }
        continue;
      }
      // While this run waited, a failed one may have removed the file. Rows put there would be
      // lost.
      if (identity.equals(identity())) {
        return database;
      }
      database.close();
    }
  }

  /** Comes after the rollback. Under the lock, an empty file holds nobody else's rows either. */
  public void removeIfUnused() {
    if (!created) {
      return;
    }
    created = false;
    try (Database database =
        Database.open(path, SQLiteOpenMode.READWRITE, Duration.ZERO, () -> false)) {
      // A journal on disk would be removed by name, which may by then be another run's.
      database.execute("PRAGMA journal_mode = MEMORY");
      database.execute("BEGIN EXCLUSIVE");
      if (Files.size(path) == 0) {
        Files.delete(path);
      }
    } catch (IOException e) {
      throw SqliteErrors.explain(e, "the file is gone");
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.LOCK_TIMEOUT) {
        throw e;
      }
    }
  }

  private void createIfMissing() {
    try {
      Files.createFile(path);
      created = true;
    } catch (FileAlreadyExistsException e) {
      created = false;
    } catch (IOException e) {
      throw SqliteErrors.explain(e, "the folder " + path.getParent() + " does not exist");
    }
  }

  private Optional<Object> identity() {
    try {
      return Optional.ofNullable(Files.readAttributes(path, BasicFileAttributes.class).fileKey());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
