package dev.outfall.sqlite.source;

import dev.outfall.sqlite.client.StorageClass;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Writes a cursor's values as text that keeps their storage class: 42, 4.2 or 'x'. */
final class CursorValues {
  private CursorValues() {}

  static @Nullable String of(Cursor cell) throws SQLException {
    return switch (cell.kind) {
      case NULL -> null;
      case TEXT -> "'" + cell.text() + "'";
      default -> cell.text();
    };
  }

  /** Returns the value to bind. It is never part of the SQL, so its quotes need no escapes. */
  static Object parse(String value) {
    if (isText(value)) {
      return value.substring(1, value.length() - 1);
    }
    Object whole = StorageClass.INTEGER.parse(value);
    return whole != null ? whole : Double.valueOf(value);
  }

  static boolean isText(String value) {
    return value.startsWith("'");
  }
}
