package dev.outfall.bench;

import dev.outfall.fixtures.PostgresServer;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Copies TPC-H between two local servers by Outfall, by pg_dump and psql, and by the floor. */
public final class PostgresCopy {
  private static final String DUMP = "pg_dump | psql";
  private static final String FLOOR = "pass-through";

  private PostgresCopy() {}

  /** Takes the launcher's path, the scale and the number of rounds. */
  public static void main(String[] arguments) throws SQLException, IOException {
    Map<String, List<String>> commands = new LinkedHashMap<>();
    commands.put("Outfall", List.of(arguments[0], "run"));
    commands.put(DUMP, Race.shell("$pg_dump -d $from | $psql -Xq -v ON_ERROR_STOP=1 -d $to"));
    commands.put(
        FLOOR,
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:+UseSerialGC",
            "-Xmn24m",
            "-cp",
            System.getProperty("java.class.path"),
            PassThrough.class.getName()));
    try (PostgresServer from = PostgresServer.start();
        PostgresServer to = PostgresServer.start()) {
      PostgresServer.Database source = from.newDatabase();
      Tpch.load(source, Tpch.TABLES, Double.parseDouble(arguments[1]));
      new Race(commands, List.of(DUMP, FLOOR), empty -> {}, db -> Tpch.fingerprint(db, Tpch.TABLES))
          .run(source, to, Integer.parseInt(arguments[2]));
    }
  }
}
