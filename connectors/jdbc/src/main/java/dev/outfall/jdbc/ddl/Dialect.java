package dev.outfall.jdbc.ddl;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.schema.DatabaseSchema;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** One end of a migration: a database whose structure can be read and built. */
public interface Dialect {
  /** A connector's factory implements this to take part in migrations. */
  interface Provider {
    Dialect dialect(Address address, Options options);
  }

  /** Opens a connection outside a transaction. One that does not write creates nothing. */
  Session connect(boolean writes);

  /** Does some work within a transaction, or undoes it as far as the database can. */
  <T> T transaction(Session session, Supplier<T> work);

  /** Describes the tables that are read, within a transaction. */
  DatabaseSchema read(Session session, List<Resource> tables);

  /** Returns what writes DDL for this database, within a transaction. */
  DdlWriter writer(Session session);

  /** Returns the name of a table in SQL, if there is a table or a view of that name. */
  Optional<String> find(Session session, TableName table);

  /** Whether a statement failed because this database has no such thing, whatever its rows. */
  boolean lacksFeature(SQLException error);

  /** Whether it failed because an earlier try, whose answer was lost, took effect. */
  default boolean wasDone(SQLException error) {
    return false;
  }

  /** Whether its log of changes has the values of generated columns. */
  default boolean logsGeneratedColumns() {
    return true;
  }

  /** Whether several connections can build at once. */
  default boolean buildsInParallel() {
    return true;
  }

  /** Whether it is known that a transaction has written to these tables and is still open. */
  default boolean isBeingWritten(Session session, List<TableName> tables) {
    return false;
  }
}
