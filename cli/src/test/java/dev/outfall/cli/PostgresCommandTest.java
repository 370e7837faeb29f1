package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.PostgresServer.Database;
import dev.outfall.fixtures.Programs;
import org.junit.jupiter.api.Test;

class PostgresCommandTest extends CommandCase {
  private static final String PASSWORD = "open-sesame";
  private static final String TABLES = "FROM pg_tables WHERE schemaname = 'public'";

  private final Database database = PostgresServer.shared().newDatabase();

  @Test
  void aSqliteDatabaseGoesIntoPostgresAndComesBackUnchanged() throws Exception {
    sql(
        "shop.db",
        """
        CREATE TABLE "Order" (Id INTEGER NOT NULL PRIMARY KEY, Total NUMERIC(10,2),
          Placed DATETIME, Note TEXT);
        CREATE TABLE line (item TEXT NOT NULL, order_id INTEGER NOT NULL REFERENCES "Order",
          weight REAL, photo BLOB, PRIMARY KEY (order_id, item));
        INSERT INTO "Order" VALUES (1, 0.99, '2024-02-29 23:59:59', 'Zoë''s'),
          (2, NULL, NULL, NULL), (3, -99999999.99, '1969-12-31 00:00:00', '');
        INSERT INTO line VALUES ('cup', 1, 0.1, x'00ff'), ('jug', 1, NULL, NULL),
          ('cup', 3, 1e300, x'')""");

    assertThat(outfall("run", "sqlite:shop.db", database.url()).exitCode()).isZero();
    assertThat(outfall("run", database.url(), "sqlite:back.db").exitCode()).isZero();

    assertThat(database.sql("SELECT *, pg_typeof(\"Total\") FROM \"Order\" ORDER BY 1"))
        .isEqualTo(
            """
            1|0.99|2024-02-29 23:59:59|Zoë's|numeric
            2||||numeric
            3|-99999999.99|1969-12-31 00:00:00||numeric""");
    String contents =
        """
        .mode quote
        SELECT * FROM "Order" ORDER BY 1;
        SELECT * FROM line ORDER BY 1, 2;
        SELECT t.name, c.name, c.type, "notnull", pk
        FROM sqlite_schema t, pragma_table_info(t.name) c ORDER BY 1, cid""";
    assertThat(sql("back.db", contents)).isEqualTo(sql("shop.db", contents));
  }

  @Test
  void aKilledLoadChangesNoTableAndTheNextRunClearsWhatItStaged() throws Exception {
    database.sql("CREATE TABLE t (v text); INSERT INTO t VALUES ('old')");
    byte[] rows = ("{\"v\":\"" + "x".repeat(1000) + "\"}\n").repeat(1000).getBytes(UTF_8);
    Process load = start("run", "-", database.url(), "--into", "t", "--write", "replace");
    String staged =
        "SELECT count(*) FROM pg_class WHERE relname ~ '^_outfall' AND pg_relation_size(oid) > 0";
    while (database.sql(staged).equals("0")) {
      load.getOutputStream().write(rows);
      load.getOutputStream().flush();
    }
    load.destroyForcibly().waitFor();

    assertThat(database.sql("TABLE t")).isEqualTo("old");
    assertThat(database.sql(staged)).isEqualTo("1");

    file("t.csv", "v\nnew\n");
    assertThat(outfall("run", "t.csv", database.url(), "--write", "append").exitCode()).isZero();
    assertThat(database.sql("TABLE t ORDER BY v")).isEqualTo("new\nold");
    assertThat(database.sql("SELECT tablename " + TABLES)).isEqualTo("t");
  }

  @Test
  void aWrongPasswordIsNamedButNeverShown() throws Exception {
    database.sql("CREATE USER clerk PASSWORD 'another'");
    String address = address(database.server().port());

    assertThat(refusal(address)).contains("password authentication failed", "clerk");

    Result verbose = outfall("run", "t.csv", address, "--verbose", "--json");
    assertThat(verbose.exitCode()).isEqualTo(1);
    assertThat(verbose.err()).contains("at dev.outfall");
    assertThat(verbose.out() + verbose.err()).doesNotContain(PASSWORD);
    assertThat(database.sql("SELECT count(*) " + TABLES)).isEqualTo("0");
  }

  @Test
  void aServerThatIsDownIsNamed() throws Exception {
    int port = Programs.freePort();

    assertThat(refusal(address(port))).contains("no server answers at 127.0.0.1:" + port);
  }

  @Test
  void aCertificateForAnotherHostIsRefusedWithoutTheDriversLog() throws Exception {
    String keys = Programs.serverFolder().toString();
    try {
      Programs.runAsServer(
          "openssl",
          "req",
          "-x509",
          "-nodes",
          "-subj=/CN=other.example",
          "-keyout=" + keys + "/key",
          "-out=" + keys + "/crt");
      try (PostgresServer server =
          PostgresServer.start(
              "ssl = on",
              "ssl_key_file = '" + keys + "/key'",
              "ssl_cert_file = '" + keys + "/crt'")) {
        String tls = "?sslmode=verify-full&sslrootcert=" + keys + "/crt";

        assertThat(refusal(address(server.port()) + tls)).contains("is for another host");
      }
    } finally {
      Programs.run("rm", "-rf", keys);
    }
  }

  private String address(int port) {
    return "postgresql://clerk:%s@127.0.0.1:%s/%s".formatted(PASSWORD, port, database.name());
  }

  /** Returns the error of a load that must fail in a few plain lines. */
  private String refusal(String address) throws Exception {
    file("t.csv", "v\nnew\n");
    Result result = outfall("run", "t.csv", address);
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).doesNotContain(PASSWORD, "Exception", "org.postgresql");
    assertThat(result.err().lines()).hasSizeLessThan(5);
    return result.err();
  }
}
