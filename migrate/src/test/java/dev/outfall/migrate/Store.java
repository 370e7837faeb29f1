package dev.outfall.migrate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import dev.outfall.jdbc.ddl.LeftBehind;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.UnaryOperator;

/**
 * An empty database, with the addresses of users who have only the documented rights.
 *
 * @param client runs a script without Outfall, and puts a bar between values
 */
record Store(String reader, String follower, String writer, UnaryOperator<String> client) {
  private static final String MYSQL_USERS =
      """
      set sql_log_bin = 0;
      create user if not exists leaving, arriving;
      grant select, lock tables, show view, trigger, event, execute on `db%`.* to leaving;
      grant replication slave, replication client on *.* to leaving;
      grant select, insert, update, delete, create temporary tables, create, alter, drop, index, references, create view
        on `db%`.* to arriving""";

  enum Kind {
    POSTGRESQL,
    MYSQL,
    MARIADB,
    SQLITE;

    Store create(Path folder) {
      if (this == POSTGRESQL) {
        PostgresServer.Database database = PostgresServer.shared().newDatabase();
        database.sql("alter default privileges grant select on sequences to reader, replicator");
        return new Store(
            database.as(User.READER).url(),
            database.as(User.REPLICATOR).url(),
            database.as(User.WRITER).url(),
            database::sql);
      } else if (this == SQLITE) {
        Path file = folder.resolve(UUID.randomUUID() + ".db");
        return new Store(
            "sqlite:" + file,
            "",
            "sqlite:" + file,
            script ->
                Programs.run(
                    ".timeout 10000\npragma foreign_keys = on; " + script + ";",
                    List.of(
                        Programs.find("sqlite3"), "-bail", "-nullvalue", "NULL", file.toString())));
      }
      MysqlServer.Database database = MysqlServer.shared(Flavour.valueOf(name())).newDatabase();
      database.sql(MYSQL_USERS);
      String leaving = database.address().replaceFirst("//\\w+@", "//leaving@");
      return new Store(
          leaving,
          leaving,
          leaving.replace("//leaving@", "//arriving@"),
          script -> database.sql(script).replace('\t', '|'));
    }

    /** Makes one that holds the application of the tests. */
    Store shop(Path folder) {
      Store store = create(folder);
      String name = "/shop-" + name().toLowerCase(Locale.ROOT).replace("mariadb", "mysql") + ".sql";
      try (InputStream in = Store.class.getResourceAsStream(name)) {
        store.sql(new String(in.readAllBytes(), UTF_8).strip().replaceFirst(";$", ""));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return store;
    }
  }

  String sql(String script) {
    return client.apply(script);
  }

  Pipeline to(Store other) {
    return Pipeline.from(reader).to(other.writer);
  }

  static Migration migration(Pipeline pipeline) {
    return new Migration(pipeline, new Migration.Observer() {});
  }

  /** Migrates, and expects a verified copy. */
  static MigrationReport migrate(Pipeline pipeline) {
    MigrationReport report = migration(pipeline).run(false);
    report
        .error()
        .ifPresent(
            error -> {
              throw error;
            });
    assertThat(report.verification().orElseThrow().tables())
        .allMatch(table -> table.first().isEmpty());
    assertThat(report.ready()).isTrue();
    return report;
  }

  static List<String> left(MigrationReport report) {
    return report.leftBehind().stream()
        .map(LeftBehind::what)
        .filter(what -> !what.matches("(default )?rights.*"))
        .toList();
  }
}
