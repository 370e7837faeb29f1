package dev.outfall.postgres;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.jdbc.Watchdog;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.postgres.client.PostgresConnector;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.schema.PgDialect;
import dev.outfall.postgres.sink.PostgresSink;
import java.util.List;
import java.util.function.UnaryOperator;

/** Serves {@code postgresql://} as a destination. */
public final class PostgresSinkFactory implements SinkFactory, PostgresConnector, Dialect.Provider {
  private static final long serialVersionUID = 1L;

  @Override
  public String help() {
    return "Loads tables in parallel, and shows them all in one transaction.";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(PASSWORD_ENV, LOCK_TIMEOUT, Watchdog.TIMEOUT, ROW_SECURITY);
  }

  @Override
  public Sink create(Address address, Options options) {
    return new PostgresSink(
        new Server(address, options, System.getenv()), UnaryOperator.identity());
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new PgDialect(new Server(address, options, System.getenv()));
  }
}
