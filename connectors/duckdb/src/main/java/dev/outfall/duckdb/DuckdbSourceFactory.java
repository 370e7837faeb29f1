package dev.outfall.duckdb;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.jdbc.FileConnector;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.SqlSource;
import java.util.List;

/** Serves the source {@code duckdb:PATH}. */
public final class DuckdbSourceFactory extends FileConnector implements SourceFactory {
  private static final long serialVersionUID = 1L;

  public DuckdbSourceFactory() {
    super("duckdb", "shop.duckdb");
  }

  @Override
  public String help() {
    return "Reads tables, views or a query from a DuckDB file, whole or by a cursor.";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(LOCK_TIMEOUT, Lateness.TIME, Lateness.ROWS);
  }

  @Override
  public Source create(Address address, Options options) {
    DuckdbFile file = new DuckdbFile(path(address), options.get(LOCK_TIMEOUT));
    return new SqlSource(new DuckdbSource(file), options);
  }
}
