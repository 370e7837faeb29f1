package dev.outfall.mysql.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.client.Packet;

/**
 * A statement in the log. It may hold secrets, so no message quotes it.
 *
 * @param database the one that its bare names are in
 * @param mode the bits of its session's sql_mode
 */
record LoggedStatement(String database, SqlText sql, long mode) {
  private static final int BEFORE_LENGTHS = 8;
  private static final long ANSI_QUOTES = 1 << 2;
  private static final long NO_BACKSLASH_ESCAPES = 1 << 20;
  private static final long STRICT = 3 << 21;
  private static final long FOREIGN = 1 << 9 | 1 << 12 | 1L << 32;

  static LoggedStatement read(Packet in, Charsets charsets) {
    int nameLength = in.skip(BEFORE_LENGTHS).next();
    Packet settings = in.slice((int) in.skip(2).unsigned(2));
    String database = in.text(nameLength);
    byte[] text = in.skip(1).take(in.end - in.at);
    long mode = 0;
    int collation = -1;
    // Each setting has a length of its own. These are all that precede the client's character set.
    while (collation < 0 && settings.hasMore()) {
      switch (settings.next()) {
        case 0, 3 -> settings.skip(4);
        case 1 -> mode = settings.unsigned(Long.BYTES);
        case 6 -> settings.slice(settings.next());
        case 4 -> collation = (int) settings.unsigned(2);
        default -> settings.at = settings.end;
      }
    }
    String sql =
        collation < 0 || Charsets.isAscii(text, 0, text.length)
            ? new String(text, UTF_8)
            : charsets.text(text, Charsets.ofCollation(charsets.collation(collation).name()));
    return new LoggedStatement(
        database,
        Lexer.mysql((mode & ANSI_QUOTES) != 0, (mode & NO_BACKSLASH_ESCAPES) == 0).read(sql),
        mode);
  }

  /** Whether the server refused values that did not fit, rather than alter them. */
  boolean strict() {
    return (mode & STRICT) != 0;
  }

  /** Whether types and constants meant something else, as under ORACLE or EMPTY_STRING_IS_NULL. */
  boolean isForeign() {
    return (mode & FOREIGN) != 0;
  }
}
