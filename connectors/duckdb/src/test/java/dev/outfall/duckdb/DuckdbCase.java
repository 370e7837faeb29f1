package dev.outfall.duckdb;

import dev.outfall.fixtures.DuckDb;
import dev.outfall.jdbc.Sql;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

/** A file, and DuckDB's command line as the outside client. */
abstract class DuckdbCase {
  @TempDir Path folder;

  Path file() {
    return folder.resolve("shop.duckdb");
  }

  String address() {
    return "duckdb:" + file();
  }

  String sql(String script) {
    return sql(file(), script);
  }

  static String sql(Path file, String script) {
    return DuckDb.sql(attach(file) + script);
  }

  static String attach(Path file) {
    return "set TimeZone = 'UTC'; attach " + Sql.literal(file.toString()) + " as db; use db; ";
  }
}
