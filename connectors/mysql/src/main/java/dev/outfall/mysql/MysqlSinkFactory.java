package dev.outfall.mysql;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.mysql.client.MysqlConnector;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.schema.MysqlDialect;
import dev.outfall.mysql.sink.MysqlSink;

/** Serves {@code mysql://} as a destination. */
public final class MysqlSinkFactory implements SinkFactory, MysqlConnector, Dialect.Provider {
  private static final long serialVersionUID = 1L;
  private static final long HELD_BYTES = 32 << 20;

  @Override
  public String help() {
    return "Loads tables of MySQL or MariaDB in parallel, and shows them all at commit.";
  }

  @Override
  public Sink create(Address address, Options options) {
    // A cluster's jar leaves the driver out, as it is under the LGPL.
    if (MysqlSinkFactory.class.getClassLoader().getResource("org/mariadb/jdbc/Driver.class")
        == null) {
      throw new OutfallException(ErrorCode.USAGE, "the driver for MySQL and MariaDB is missing")
          .hint("Put the jar of org.mariadb.jdbc:mariadb-java-client beside Outfall's.");
    }
    return new MysqlSink(Server.of(address, options), HELD_BYTES);
  }

  @Override
  public Dialect dialect(Address address, Options options) {
    return new MysqlDialect(Server.of(address, options));
  }
}
