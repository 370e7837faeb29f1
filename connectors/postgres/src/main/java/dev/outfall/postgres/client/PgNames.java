package dev.outfall.postgres.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.jdbc.Sql;

/** Names as PostgreSQL stores them. */
public final class PgNames {
  public static final int MAX_BYTES = 63;

  private PgNames() {}

  public static String qualify(String schema, String name) {
    return Sql.quote(schema) + "." + Sql.quote(name);
  }

  /** Cuts a name as the server would. */
  public static String truncate(String name) {
    return truncate(name, MAX_BYTES);
  }

  public static String truncate(String name, int limit) {
    byte[] bytes = name.getBytes(UTF_8);
    if (bytes.length <= limit) {
      return name;
    }
    int end = limit;
    while ((bytes[end] & 0xc0) == 0x80) {
      end--;
    }
    return new String(bytes, 0, end, UTF_8);
  }
}
