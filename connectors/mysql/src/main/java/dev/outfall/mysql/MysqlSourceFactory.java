package dev.outfall.mysql;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.log.LogSource;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.mysql.client.MysqlConnector;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.log.BinlogFeed;
import dev.outfall.mysql.log.BinlogOptions;
import dev.outfall.mysql.schema.MysqlDialect;
import dev.outfall.mysql.source.MysqlSource;
import dev.outfall.mysql.source.ValueForms;
import java.util.List;
import java.util.stream.Stream;

/** Serves {@code mysql://} as a source. */
public final class MysqlSourceFactory implements SourceFactory, MysqlConnector, Dialect.Provider {
  private static final long serialVersionUID = 1L;

  @Override
  public String help() {
    return "Reads tables in parallel as of one moment, or one query; past a cursor; or changes.";
  }

  @Override
  public List<Option<?>> options() {
    return Stream.<List<Option<?>>>of(
            CONNECTION_OPTIONS,
            List.of(
                ValueForms.ZERO_DATES,
                ValueForms.AS_TEXT,
                MysqlSource.COLUMN_GRANTS,
                Lateness.TIME,
                Lateness.ROWS),
            BinlogOptions.ALL)
        .flatMap(List::stream)
        .toList();
  }

  @Override
  public Source create(Address address, Options options) {
    Server server = Server.of(address, options);
    MysqlSource source = new MysqlSource(server, options);
    return new LogSource(
        source,
        options,
        BinlogOptions.ALL,
        pipeline -> new BinlogFeed(server, options, source.forms, pipeline));
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new MysqlDialect(Server.of(address, options));
  }
}
