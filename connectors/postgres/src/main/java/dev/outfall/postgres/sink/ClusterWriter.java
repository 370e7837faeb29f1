package dev.outfall.postgres.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * One of many writers. Each epoch's rows for a table go into a logged table of their own, which
 * {@code prepare} commits, so that they outlive this connection and a crash of the server.
 */
final class ClusterWriter implements Duties {
  // A new table holds several of the server's locks until its transaction ends.
  private static final int TABLES_PER_TRANSACTION = 16;

  private final Server server;
  private final Destination destination;
  private final SinkContext context;
  private final UnaryOperator<BatchEncoder> encoders;
  private final Map<TableName, Target> targets = new HashMap<>();
  private final Map<TableName, Copier> copiers = new HashMap<>();
  // By their names in SQL: every table that this writer has had, and those that it has replaced.
  private final Set<String> written = new HashSet<>();
  private final Set<String> replaced = new HashSet<>();
  private final List<Load> loads = new ArrayList<>();
  private final Set<Stage.Table> unprepared = new HashSet<>();
  private final EncodedBuffer buffer = new EncodedBuffer();

  ClusterWriter(
      Server server,
      Destination destination,
      SinkContext context,
      UnaryOperator<BatchEncoder> encoders) {
    this.server = server;
    this.destination = destination;
    this.context = context;
    this.encoders = encoders;
  }

  @Override
  public synchronized TableLookup.Entry lookUp(TableName name) {
    TableLookup.Entry entry = destination.lookUp(name);
    restIfIdle();
    return entry;
  }

  @Override
  public synchronized void ensureSchema(Resource resource, WritePolicy policy) {
    Target target = check(resource, policy);
    PartTables.schemaFor(destination, target);
    written.add(target.sql());
    Optional<Relation> table = destination.existing(target.sql());
    if (table.isPresent()) {
      WriterRights.check(destination.session(), target, table.get());
    }
    if (target.replaces() && !replaced.add(target.sql())) {
      target = target.appending();
    }
    targets.put(resource.name(), target);
    copiers.remove(resource.name());
    // Even without rows, the commit creates or empties the table.
    loads.add(Load.empty(target, Stage.none(target), Optional.empty()));
    restIfIdle();
  }

  @Override
  public synchronized Receipt apply(Batch batch) {
    return copiers.computeIfAbsent(batch.resource().name(), this::stage).copy(batch, buffer);
  }

  @Override
  public synchronized void letGo(TableName resource) {
    targets.remove(resource);

    copiers.remove(resource);
    destination.forget(resource);
  }

  @Override
  public synchronized Optional<VersionedBytes> prepare(Epoch epoch) {
    if (loads.isEmpty()) {
      return Optional.empty();
    }
    if (!unprepared.isEmpty()) {
      loads.stream()
          .filter(load -> load.rows() > 0)
          .forEach(load -> load.target().naming(() -> checkRows(load)));
      destination.session().commitDurably();
      destination.commit();
    }
    VersionedBytes parts = Part.toBytes(loads);
    unprepared.clear();
    loads.clear();
    copiers.clear();
    targets.replaceAll((name, target) -> target.settled().appending());
    return Optional.of(parts);
  }

  @Override
  public synchronized void abort() {
    if (!unprepared.isEmpty()) {
      PartTables.dropAside(server, part -> unprepared.contains(part.table()));
      unprepared.clear();
    }
  }

  private Target check(Resource resource, WritePolicy policy) {
    try {
      return destination.check(resource, policy, List.of());
    } catch (OutfallException e) {
      // After a restart, the rows that are there may be this job's own.
      if (e.is(OutfallException.Situation.TABLE_HOLDS_ROWS)
          && PgCheckpoints.hasCommitted(destination.session(), epoch())) {
        return destination.check(resource, policy.withoutOnlyIfEmpty(), List.of());
      }
      throw e;
    }
  }

  private Copier stage(TableName name) {
    Target target = requireNonNull(targets.get(name));
    if (!unprepared.isEmpty() && unprepared.size() % TABLES_PER_TRANSACTION == 0) {
      destination.commit();
    }
    Stage.Table table = PartTables.newTable(PartTables.schemaFor(destination, target));
    // A dead letter that is read back from here must have its values as they came.
    List<String> types =
        context.toleratesBadRows()
            ? target.naturalTypes()
            : DirectCopy.stagingTypes(target, destination.existing(target.sql()));
    unprepared.add(table);
    PartTables.create(destination.session(), table, Stage.columns(target, types), context, epoch());
    StageRights.withhold(destination.session(), table, target);
    Load load = Load.empty(target, Stage.of(table, types, Stage.Fate.KEPT), Optional.empty());
    loads.add(load);
    return new Copier(load, work -> work.accept(destination.session()), encoders, context);
  }

  /** What the commit would refuse must show here, where a restart can mend it. */
  private void checkRows(Load load) {
    PgSession session = destination.session();
    BadRows bad = new BadRows(session, context);
    Target target = load.target();
    // A batch job that fails at its commit is no worse off than one that fails here.
    boolean thorough = context.checkpointed() || bad.tolerated();
    Relation table = destination.existing(target.sql()).orElse(null);
    if (table == null) {
      if (thorough) {
        bad.rejectTwins(load);
      }
      return;
    }
    if (!target.policy().softDelete()
        && load.keyed()
            .filter(staged -> staged.deletes() || staged.truncatedIn() > 0)
            .isPresent()) {
      Destination.requireRight(session, table, "DELETE");
    }
    Fill fill = Fill.of(load, table);
    ValueCheck.run(session, fill, bad);
    if (thorough && load.keyed().filter(staged -> !staged.unsentColumns().isEmpty()).isEmpty()) {
      new Sifting(session, bad).inWriter(fill, !replaced.contains(target.sql()), written::contains);
    }
  }

  private Epoch epoch() {
    return context
        .epoch()
        .orElseThrow(() -> new IllegalStateException("A writer's context must give its epoch"));
  }

  private void restIfIdle() {
    if (unprepared.isEmpty()) {
      destination.forgetTables();
      destination.rest();
    }
  }
}
