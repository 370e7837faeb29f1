package dev.outfall.mysql.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Daemons;
import dev.outfall.formats.rows.RowReader;
import dev.outfall.jdbc.Session;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Statement;

/**
 * A connection to MySQL or MariaDB, in autocommit, with settings that do not depend on the
 * server's. Names are quoted and text is written as in standard SQL.
 */
public final class MysqlSession extends Session {
  // Zero and impossible dates pass, since a table of the same kind may hold them.
  static final String SQL_MODE =
      "STRICT_ALL_TABLES,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,"
          + "NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES";

  // The other side of a pipeline may stall for long, so the server's patience is raised to a day.
  private static final String SETTINGS =
      """
      SET NAMES utf8mb4 COLLATE utf8mb4_bin, sql_mode = '%s', time_zone = '+00:00', sql_notes = 1,
        sql_safe_updates = 0, sql_auto_is_null = 0, sql_big_selects = 1, completion_type = 0,
        sql_select_limit = 18446744073709551615, lc_messages = 'en_US', sql_quote_show_create = 1,
        net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 2147483,
        lock_wait_timeout = %s, innodb_lock_wait_timeout = %<s, %s""";

  /** The driver's property that lets LOAD DATA LOCAL take a stream. */
  public static final String LOCAL_INFILE = "allowLocalInfile";

  private static final int SETTINGS_MILLIS = 30_000;
  // A text, or a name or a comment, in which a quote begins none.
  private static final Pattern QUOTED =
      Pattern.compile(
          "(?s)'[^']*+'|\"[^\"]*+\"|`[^`]*+`|(?:#|--[\\x00-\\x20])(?<!\n)[^\n]*+|/\\*(?!M?!).*?\\*/");
  private static final Pattern NAMES_A_FILE = Pattern.compile("(?i)LOCAL\\s+INFILE");

  private record Facts(String server, String process, String database, boolean foldsNames) {}

  private final boolean mariadb;
  private final boolean takesStreams;
  private final AtomicBoolean cutOff = new AtomicBoolean();
  private @Nullable Facts facts;

  private MysqlSession(Connection connection, boolean mariadb) throws SQLException {
    super(connection, MysqlErrors::explain);
    takesStreams =
        connection
            .unwrap(org.mariadb.jdbc.Connection.class)
            .getContext()
            .getConf()
            .allowLocalInfile();
    this.mariadb = mariadb;
  }

  static MysqlSession on(Connection connection, Duration lockTimeout) throws SQLException {
    MysqlSession session =
        new MysqlSession(
            connection, connection.getMetaData().getDatabaseProductVersion().contains("MariaDB"));
    try {
      // No watchdog knows of it yet.
      int timeout = connection.getNetworkTimeout();
      connection.setNetworkTimeout(Runnable::run, SETTINGS_MILLIS);
      session.execute(
          SETTINGS.formatted(
              SQL_MODE,
              Math.min(31_536_000, (lockTimeout.toMillis() + 999) / 1_000),
              session.mariadb
                  ? "max_statement_time = 0, idle_transaction_timeout = 0,"
                      + " idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0"
                  : "max_execution_time = 0"));
      connection.setNetworkTimeout(Runnable::run, timeout);
      return session;
    } catch (RuntimeException e) {
      session.cutOff();
      throw e;
    }
  }

  @Override
  public long execute(String sql) {
    return execute(sql, InputStream.nullInputStream(), warning -> {}, false);
  }

  /** Runs SQL with the input for its LOAD DATA LOCAL, and hands on its warnings and notes. */
  public long execute(String sql, InputStream input, Consumer<SQLWarning> warnings) {
    return execute(sql, input, warnings, true);
  }

  /** Given a stream, the driver sends that whatever file the server asks for. */
  private long execute(String sql, InputStream input, Consumer<SQLWarning> warnings, boolean asks) {
    return call(
        connection -> {
          try (Statement statement = connection.createStatement().unwrap(Statement.class)) {
            statement.setEscapeProcessing(false);
            statement.setLocalInfileInputStream(input);
            statement.execute(sent(sql));
            long count = statement.getLargeUpdateCount();
            for (SQLWarning w = asks ? statement.getWarnings() : null;
                w != null;
                w = w.getNextWarning()) {
              warnings.accept(w);
            }
            return count;
          }
        });
  }

  /** A query has no stream, and the driver would send a file that its text seems to name. */
  @Override
  public <T> List<T> query(String sql, RowReader<T> reader, Object... parameters) {
    if (takesStreams && NAMES_A_FILE.matcher(sql).find()) {
      throw new OutfallException(ErrorCode.UNSUPPORTED, "a name holds the words LOCAL INFILE")
          .hint("Choose another with --into or --rename.");
    }
    return super.query(sql, reader, parameters);
  }

  /**
   * Doubles the backslashes in the texts of standard SQL. NO_BACKSLASH_ESCAPES would spare this,
   * but under it MySQL misreads the defaults and checks of each table that the session opens.
   */
  public static String withEscapes(String sql) {
    return sql.indexOf('\\') < 0
        ? sql
        : QUOTED
            .matcher(sql)
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        found.group().startsWith("'")
                            ? found.group().replace("\\", "\\\\")
                            : found.group()));
  }

  @Override
  protected String sent(String sql) {
    return withEscapes(sql);
  }

  @Override
  public String lockingRead() {
    return " LOCK IN SHARE MODE";
  }

  public String database() {
    return facts().database;
  }

  public boolean mariadb() {
    return mariadb;
  }

  /**
   * Names the server and the database, whatever host name leads to them and across restarts. All
   * that MariaDB has for this is its {@code server_id}, which two unrelated servers may share.
   */
  public String identity() {
    return facts().server + "/" + facts().database;
  }

  /** Returns what is equal for all names of one table, and differs for any other anywhere. */
  public String location(String table) {
    return "%s@%s/%s/%s"
        .formatted(facts().server, facts().process, fold(facts().database), fold(table));
  }

  /** Returns a table's name as the server compares it. */
  public String fold(String table) {
    return facts().foldsNames ? table.toLowerCase(Locale.ROOT) : table;
  }

  /** Stops the running statement and drops the connection, without waiting. */
  public void cancel() {
    Daemons.named("outfall-cancel").newThread(this::cutOff).start();
  }

  /** The same, and waits while the driver tells the server on a second connection. */
  public void cutOff() {
    if (!cutOff.getAndSet(true)) {
      call(
          connection -> {
            connection.abort(Runnable::run);
            return connection;
          });
    }
  }

  private Facts facts() {
    if (facts == null) {
      facts =
          query(
                  "SELECT %s, CONCAT_WS(':', @@hostname, @@port, @@datadir), DATABASE(), @@lower_case_table_names"
                      .formatted(mariadb ? "@@server_id" : "@@server_uuid"),
                  row ->
                      new Facts(
                          (mariadb ? "mariadb:" : "mysql:") + row.getString(1),
                          row.getString(2),
                          row.getString(3),
                          row.getInt(4) != 0))
              .get(0);
    }
    return facts;
  }
}
