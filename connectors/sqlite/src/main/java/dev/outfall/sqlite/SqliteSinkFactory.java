package dev.outfall.sqlite;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.jdbc.FileConnector;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.sqlite.schema.SqliteDialect;
import dev.outfall.sqlite.sink.SqliteSink;

/** Serves the destination {@code sqlite:PATH}. */
public final class SqliteSinkFactory extends FileConnector
    implements SinkFactory, Dialect.Provider {
  private static final long serialVersionUID = 1L;

  public SqliteSinkFactory() {
    super("sqlite", "shop.db");
  }

  @Override
  public String help() {
    return "Writes tables to a SQLite file, with the checkpoint in the same transaction.";
  }

  @Override
  public Sink create(Address address, Options options) {
    return new SqliteSink(path(address), options.get(LOCK_TIMEOUT));
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new SqliteDialect(path(address), options.get(LOCK_TIMEOUT));
  }
}
