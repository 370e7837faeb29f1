package dev.outfall.sqlite;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.jdbc.FileConnector;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.SqlSource;
import dev.outfall.sqlite.schema.SqliteDialect;
import dev.outfall.sqlite.source.SqliteSource;
import java.util.List;

/** Serves the source {@code sqlite:PATH}. */
public final class SqliteSourceFactory extends FileConnector
    implements SourceFactory, Dialect.Provider {
  private static final long serialVersionUID = 1L;

  public SqliteSourceFactory() {
    super("sqlite", "shop.db");
  }

  @Override
  public String help() {
    return "Reads tables, views or a query from one snapshot of a SQLite file, whole or by a cursor.";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(LOCK_TIMEOUT, Lateness.TIME, Lateness.ROWS);
  }

  @Override
  public Source create(Address address, Options options) {
    return new SqlSource(new SqliteSource(path(address), options.get(LOCK_TIMEOUT)), options);
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new SqliteDialect(path(address), options.get(LOCK_TIMEOUT));
  }
}
