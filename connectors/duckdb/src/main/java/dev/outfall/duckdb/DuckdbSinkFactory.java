package dev.outfall.duckdb;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.jdbc.FileConnector;

/** Serves the destination {@code duckdb:PATH}. */
public final class DuckdbSinkFactory extends FileConnector implements SinkFactory {
  private static final long serialVersionUID = 1L;

  public DuckdbSinkFactory() {
    super("duckdb", "shop.duckdb");
  }

  @Override
  public String help() {
    return "Writes tables to a DuckDB file, with the checkpoint in the same transaction.";
  }

  @Override
  public Sink create(Address address, Options options) {
    return new DuckdbSink(new DuckdbFile(path(address), options.get(LOCK_TIMEOUT)));
  }
}
