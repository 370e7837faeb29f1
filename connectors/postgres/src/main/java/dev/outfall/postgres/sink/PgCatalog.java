package dev.outfall.postgres.sink;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.SqlCatalog;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.NewTables;
import dev.outfall.postgres.stage.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A database outside a run. */
final class PgCatalog implements SqlCatalog {
  private final Server server;
  private final Supplier<Destination> previewed;
  private @Nullable PgSession session;

  /** Takes the connection that all previews share. */
  PgCatalog(Server server, Supplier<Destination> previewed) {
    this.server = server;
    this.previewed = previewed;
  }

  @Override
  public PgSession session() {
    session = session != null ? session : server.connectAside().begin();
    return session;
  }

  @Override
  public Optional<Relation> find(TableName name) {
    return previewed.get().existing(name);
  }

  @Override
  public Preview.Outline outline(Resource resource, WritePolicy policy) {
    Target target = previewed.get().target(resource, policy, List.of());
    PgSession shared = previewed.get().session();
    List<String> statements = new ArrayList<>();
    if (!shared.test("SELECT true FROM pg_namespace WHERE nspname = ?", target.schema())) {
      statements.add("CREATE SCHEMA " + Sql.quote(target.schema()));
    }
    target.definitions().stream()
        .filter(type -> !shared.test("SELECT to_regtype(?) IS NOT NULL", type.name()))
        .forEach(type -> statements.add(type.sql()));
    statements.add(NewTables.createEmpty(target));
    if (!target.resource().key().isEmpty()) {
      statements.add(NewTables.addKey(target.sql(), target));
    }
    return SqlCatalog.outlineOf(
        resource, field -> Preview.Form.of(PgTypes.declared(field)), statements);
  }

  @Override
  public List<CheckpointTable> checkpoints() {
    return PgCheckpoints.readable(session());
  }

  @Override
  public Optional<CheckpointTable> checkpointsOf(String pipeline) {
    return PgCheckpoints.holding(session(), pipeline);
  }

  @Override
  public List<PartNote> parts() {
    return PartTables.list(session());
  }

  @Override
  public void drop(List<String> parts) {
    PartTables.drop(session(), parts);
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
    }
  }
}
