package dev.outfall.postgres.schema;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.ddl.DdlWriter;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.schema.DatabaseSchema;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.source.Listed;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** PostgreSQL at either end of a migration. */
public record PgDialect(Server server) implements Dialect {
  @Override
  public Session connect(boolean writes) {
    return server.connectAside();
  }

  @Override
  public <T> T transaction(Session session, Supplier<T> work) {
    ((PgSession) session).begin().execute("SET LOCAL maintenance_work_mem = '256MB'");
    return session.committing(work);
  }

  @Override
  public DatabaseSchema read(Session session, List<Resource> tables) {
    PgSession own = (PgSession) session;
    return own.qualifying(() -> new PgSchemaReader(own, tables).read());
  }

  @Override
  public DdlWriter writer(Session session) {
    return new PgDdl(defaultSchema(session), collation(session));
  }

  @Override
  public Optional<String> find(Session session, TableName table) {
    return Optional.of(PgDdl.name(table, defaultSchema(session)))
        .filter(name -> session.first("SELECT to_regclass(?)", name).isPresent());
  }

  @Override
  public boolean lacksFeature(SQLException error) {
    return String.valueOf(error.getSQLState()).matches("(?!42501)(42|0A|3F).*");
  }

  @Override
  public boolean logsGeneratedColumns() {
    return false;
  }

  @Override
  public boolean isBeingWritten(Session session, List<TableName> tables) {
    String sql =
        """
        SELECT true FROM pg_locks WHERE mode = 'RowExclusiveLock'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND coalesce(pg_partition_root(relation), relation) = ANY (?::text[]::regclass[])""";
    return ((PgSession) session)
        .test(sql, (Object) tables.stream().map(Listed::sql).toArray(String[]::new));
  }

  /** Newer servers may sort by another locale than the system's. */
  static String collation(Session session) {
    String sql =
        "SELECT coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datcollate::text) FROM pg_database d WHERE datname = current_database()";
    return session.first(sql).filter(name -> !name.matches("C|POSIX|C\\..*")).orElse("");
  }

  private static String defaultSchema(Session session) {
    return session.first("SELECT current_schema()").orElse("public");
  }
}
