package dev.outfall.sqlite.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteException;

/** Turns SQLite's result codes into errors that a user can act on. */
public final class SqliteErrors {
  private static final Pattern MESSAGE =
      Pattern.compile("\\[\\w+] [^(]*\\((.*)\\)", Pattern.DOTALL);

  private SqliteErrors() {}

  static OutfallException explain(SQLException e, LockWait wait) {
    String detail = detail(e);
    return switch (code(e)) {
      case SQLITE_BUSY -> wait.error();
      case SQLITE_INTERRUPT -> new OutfallException(ErrorCode.INTERRUPTED, "it was interrupted", e);
      case SQLITE_NOTADB ->
          new OutfallException(ErrorCode.BAD_INPUT, "the file is not a SQLite database", e)
              .hint("Check the path. An encrypted database cannot be opened.");
      case SQLITE_CORRUPT ->
          new OutfallException(ErrorCode.BAD_INPUT, "the database is damaged (" + detail + ")", e)
              .hint("Look at it with PRAGMA integrity_check.");
      case SQLITE_READONLY, SQLITE_CANTOPEN, SQLITE_PERM ->
          new OutfallException(ErrorCode.ACCESS_DENIED, "SQLite says: " + detail, e)
              .hint("Check the permissions of the file and of its folder.");
      case SQLITE_FULL ->
          new OutfallException(ErrorCode.IO, "the disk is full", e)
              .hint("Make room beside the file, and in the folder for temporary files.");
      case SQLITE_ERROR, SQLITE_TOOBIG ->
          new OutfallException(ErrorCode.BAD_INPUT, "SQLite says: " + detail, e);
      case SQLITE_CONSTRAINT ->
          new OutfallException(ErrorCode.CONFLICT, "SQLite says: " + detail, e);
      default -> new OutfallException(ErrorCode.IO, "SQLite says: " + detail, e);
    };
  }

  public static OutfallException explain(IOException e, String ifMissing) {
    if (e instanceof NoSuchFileException) {
      return new OutfallException(ErrorCode.NOT_FOUND, ifMissing, e).hint("Check the path.");
    }
    if (e instanceof AccessDeniedException) {
      return new OutfallException(ErrorCode.ACCESS_DENIED, "permission is denied", e);
    }
    return new OutfallException(ErrorCode.IO, String.valueOf(e.getMessage()), e);
  }

  /** Returns the primary result code, without the part that extends it. */
  public static SQLiteErrorCode code(SQLException e) {
    return e instanceof SQLiteException
        ? SQLiteErrorCode.getErrorCode(e.getErrorCode() & 0xff)
        : SQLiteErrorCode.UNKNOWN_ERROR;
  }

  /** Returns SQLite's own words, without the driver's around them. */
  static String detail(SQLException e) {
    String message = String.valueOf(e.getMessage());
    Matcher wrapped = MESSAGE.matcher(message);
    return wrapped.matches() ? wrapped.group(1) : message;
  }
}
