package dev.outfall.postgres;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.jdbc.Watchdog;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.log.LogFeed;
import dev.outfall.jdbc.log.LogSource;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.client.PostgresConnector;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.log.DroppedPartitions;
import dev.outfall.postgres.log.PgFeed;
import dev.outfall.postgres.schema.PgDialect;
import dev.outfall.postgres.source.PostgresSource;
import java.util.List;

/** Serves {@code postgresql://} as a source. */
public final class PostgresSourceFactory
    implements SourceFactory, PostgresConnector, Dialect.Provider {
  private static final long serialVersionUID = 1L;

  private static final Option<List<String>> AS_TEXT =
      Option.list(
          "as-text", "Columns, as column or table.column, that travel in PostgreSQL's text form.");

  @Override
  public String help() {
    return "Reads tables in parallel from one snapshot, or one query; past a cursor; or changes.";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(
        PASSWORD_ENV,
        LOCK_TIMEOUT,
        Watchdog.TIMEOUT,
        ROW_SECURITY,
        AS_TEXT,
        Lateness.TIME,
        Lateness.ROWS,
        PgFeed.SLOT,
        PgFeed.PUBLICATION,
        LogFeed.HEARTBEAT,
        DroppedPartitions.OPTION);
  }

  @Override
  public Source create(Address address, Options options) {
    Server server = new Server(address, options, System.getenv());
    TextColumns asText = new TextColumns(options.find(AS_TEXT).orElse(List.of()));
    return new LogSource(
        new PostgresSource(server, asText),
        options,
        PgFeed.OPTIONS,
        pipeline -> new PgFeed(server, options, asText, pipeline));
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new PgDialect(new Server(address, options, System.getenv()));
  }
}
