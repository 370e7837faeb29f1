package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.outfall.api.Address;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.Source;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.PostgresServer.Database;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import dev.outfall.fixtures.Waiting;
import dev.outfall.postgres.client.Server;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;

/** Two fresh databases, and pipelines whose Arrow memory must all be freed by the test's end. */
public abstract class WithDatabases {
  public final Database from;
  public final Database to;
  final BufferAllocator memory = new RootAllocator();

  public WithDatabases() {
    this(PostgresServer.shared(), User.READER, User.WRITER);
  }

  WithDatabases(PostgresServer server, User reading, User writing) {
    from = server.newDatabase().as(reading);
    to = server.newDatabase().as(writing);
  }

  @AfterEach
  void nothingLeaked() {
    memory.close();
  }

  public Pipeline copy() {
    return copy(from.url(), to.url());
  }

  Pipeline copy(String source, String destination) {
    return Pipeline.from(source).to(destination).parallelism(3).allocator(memory);
  }

  Pipeline poll(String cursor) {
    return poll(from.url(), to.url(), cursor);
  }

  Pipeline poll(String source, String destination, String cursor) {
    return copy(source, destination)
        .read(ReadMode.INCREMENTAL)
        .cursor(cursor)
        .retryFor(Duration.ZERO);
  }

  public Pipeline load(Source source) {
    return Pipeline.from(source).to(to.url()).allocator(memory);
  }

  /** Loads table t, in which each value has an id that counts from 1. */
  public Pipeline load(Field field, Object... values) {
    Resource resource = Resource.of("t", ColumnType.INT32.field("id", false), field);
    List<List<Object>> rows = new ArrayList<>();
    for (Object value : values) {
      rows.add(Arrays.asList(rows.size() + 1, value));
    }
    return load(Rows.of(resource.withKey(List.of("id")), rows));
  }

  void assertSame(String sql) {
    assertThat(to.sql(sql)).isNotEmpty().isEqualTo(from.sql(sql));
  }

  /** Compares values, column types, NOT NULL and the primary key. */
  void assertSameTable(String table) {
    assertSame("select t::text from " + table + " t order by 1");
    assertSame(
        """
        select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
        where attrelid = $$%1$s$$::regclass and attnum > 0 and not attisdropped order by attnum;
        select conname, pg_get_constraintdef(oid) from pg_constraint
        where conrelid = $$%1$s$$::regclass and contype = 'p'"""
            .formatted(table));
  }

  /** Returns the error of a run that must fail, and must leave the destination as it was. */
  public OutfallException refused(Pipeline pipeline) {
    String before = dump(to);
    OutfallException error = catchThrowableOfType(OutfallException.class, pipeline::run);
    assertThat(error).as("the run's error").isNotNull();
    assertThat(dump(to)).isEqualTo(before);
    return error;
  }

  /** Some builds of the server lack it. */
  static boolean hasIcu() {
    return PostgresServer.shared()
        .sql("select bool_or(collprovider = 'i') from pg_collation where collname = 'en-x-icu'")
        .equals("t");
  }

  static String dump(Database database) {
    return Programs.run(database.server().program("pg_dump"), "-d", database.scriptUrl())
        .replaceAll("(?m)^\\\\(un)?restrict .*$", "");
  }

  /** Runs SQL in a transaction that stays open until the connection is closed. */
  static Connection hold(Database database, String sql) throws SQLException {
    Connection connection =
        DriverManager.getConnection(
            "jdbc:postgresql://127.0.0.1:%s/%s?user=app&ApplicationName=bystander"
                .formatted(database.server().port(), database.name()));
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
    return connection;
  }

  static String first(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      assertThat(result.next()).isTrue();
      return result.getString(1);
    }
  }

  /** Asks until the answer is true; the test's time limit ends a wait that is in vain. */
  static void await(Database database, String condition) {
    Waiting.until(() -> database.sql("select " + condition).equals("t"));
  }

  /** Makes a user with the password "s3cr3t", named after the destination. */
  String newUser() {
    String user = to.name() + "_user";
    to.sql(
        "create user " + user + " password 's3cr3t'; revoke create on schema public from public");
    return user;
  }

  static String as(String user, Database database) {
    return database.as(User.ADMIN).url().replace("postgres@", user + ":s3cr3t@");
  }

  static Server server(String address) {
    Options none = Options.of(List.of(), Map.of());
    return new Server(new Address(address), none, Map.of());
  }
}
