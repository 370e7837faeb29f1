package dev.outfall.sqlite.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.Numbers;
import dev.outfall.sqlite.client.StorageClass;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.core.CoreStatement;
import org.sqlite.core.DB;

/** Steps through a result, and holds one of its values at a time exactly as SQLite stores it. */
final class Cursor {
  private static final StorageClass[] CLASSES = StorageClass.values();
  private static final byte[] EMPTY = {};

  private final DB driver;
  private final long statement;
  private final Charset encoding;
  private long rows;
  private int column;
  StorageClass kind = StorageClass.NULL;
  long integer;
  double real;
  private byte[] bytes = EMPTY;
  private boolean fetched;

  /** Takes the current row. */
  @FunctionalInterface
  interface Visitor {
    void visit(Cursor row) throws SQLException;
  }

  private Cursor(DB driver, long statement, Charset encoding) {
    this.driver = driver;
    this.statement = statement;
    this.encoding = encoding;
  }

  /** Visits each row, and returns how many there were. */
  static long forEach(Database database, String sql, Visitor visitor) {
    Charset encoding = Charset.forName(database.first("PRAGMA encoding").orElseThrow());
    return database.call(
        connection -> {
          try (PreparedStatement prepared = connection.prepareStatement(sql)) {
            return ((CoreStatement) prepared)
                .pointer.<SQLException>safeRunLong(
                    (driver, handle) -> new Cursor(driver, handle, encoding).run(visitor));
          }
        });
  }

  /** Returns the number of the current row, from 1. */
  long number() {
    return rows;
  }

  /** Moves to a column of the current row. */
  void load(int index) throws SQLException {
    column = index;
    fetched = false;
    kind = CLASSES[driver.column_type(statement, index) - 1];
    if (kind == StorageClass.INTEGER) {
      integer = driver.column_long(statement, index);
    } else if (kind == StorageClass.REAL) {
      real = driver.column_double(statement, index);
    }
  }

  /** Returns a blob, or text as UTF-8 that may be invalid. */
  byte[] bytes() throws SQLException {
    if (!fetched) {
      byte[] stored = driver.column_blob(statement, column);
      bytes = stored == null ? EMPTY : stored;
      if (kind == StorageClass.TEXT && !encoding.equals(UTF_8)) {
        bytes = toUtf8(bytes);
      }
      fetched = true;
    }
    return bytes;
  }

  /** Returns any value as text, in which a blob is an SQL literal. */
  String text() throws SQLException {
    return switch (kind) {
      case INTEGER -> Long.toString(integer);
      case REAL -> Numbers.text(real);
      case TEXT -> new String(bytes(), UTF_8);
      case BLOB -> StorageClass.literal(bytes());
      case NULL -> "NULL";
    };
  }

  boolean isText(String text) throws SQLException {
    return kind == StorageClass.TEXT && bytes().length == text.length() && text().equals(text);
  }

  private long run(Visitor visitor) throws SQLException {
    int status;
    while ((status = driver.step(statement)) == SQLiteErrorCode.SQLITE_ROW.code) {
      rows++;
      visitor.visit(this);
    }
    if (status != SQLiteErrorCode.SQLITE_DONE.code) {
      driver.throwex(status);
    }
    return rows;
  }

  private byte[] toUtf8(byte[] stored) {
    try {
      return encoding.newDecoder().decode(ByteBuffer.wrap(stored)).toString().getBytes(UTF_8);
    } catch (CharacterCodingException e) {
      // Text that was invalid stays so, and is refused as such.
      return new byte[] {(byte) 0xff};
    }
  }
}
