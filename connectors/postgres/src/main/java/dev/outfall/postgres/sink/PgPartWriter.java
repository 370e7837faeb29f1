package dev.outfall.postgres.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.PartWriter;
import dev.outfall.jdbc.sink.SqlSink;
import dev.outfall.postgres.apply.BadRows;
import dev.outfall.postgres.apply.Fill;
import dev.outfall.postgres.apply.Sifting;
import dev.outfall.postgres.apply.ValueCheck;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Copier;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.DirectCopy;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.StageRights;
import dev.outfall.postgres.stage.Target;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** One of many writers. Its parts are logged tables, which {@code prepare} commits. */
final class PgPartWriter extends PartWriter<Target, Load> {
  // A new table holds several of the server's locks until its transaction ends.
  private static final int TABLES_PER_TRANSACTION = 16;

  private final Destination destination;
  private final UnaryOperator<BatchEncoder> encoders;
  // Every table that this writer has had, by its name in SQL.
  private final Set<String> written = new HashSet<>();
  private final EncodedBuffer buffer = new EncodedBuffer();

  PgPartWriter(
      SqlSink sink,
      Destination destination,
      SinkContext context,
      UnaryOperator<BatchEncoder> encoders) {
    super(sink, context);
    this.destination = destination;
    this.encoders = encoders;
    destination.rest();
  }

  @Override
  public synchronized TableLookup.Entry lookUp(TableName name) {
    TableLookup.Entry entry = destination.lookUp(name);
    restIfIdle();
    return entry;
  }

  @Override
  public synchronized void letGo(TableName resource) {
    super.letGo(resource);
    destination.forget(resource);
  }

  @Override
  protected Target check(Resource resource, WritePolicy policy) {
    Target target = destination.check(resource, policy, List.of());
    PartTables.schemaFor(destination, target);
    written.add(target.sql());
    destination
        .existing(target.sql())
        .ifPresent(table -> WriterRights.check(destination.session(), target, table));
    restIfIdle();
    return target;
  }

  @Override
  protected Target later(Target target) {
    return target.settled().appending();
  }

  @Override
  protected Load announce(Target target) {
    return Load.empty(target, Stage.none(target), Optional.empty());
  }

  @Override
  protected Load create(Target target, Batch first) {
    if (staged() > 0 && staged() % TABLES_PER_TRANSACTION == 0) {
      destination.commit();
    }
    Stage.Table table =
        new Stage.Table(
            PartTables.schemaFor(destination, target), KeySpellings.newPartName(context));
    // A dead letter that is read back from here must have its values as they came.
    List<String> types =
        context.toleratesBadRows()
            ? target.naturalTypes()
            : KeySpellings.keptIn(
                target, DirectCopy.stagingTypes(target, destination.existing(target.sql())));
    staging(table.sql());
    destination
        .session()
        .execute(
            "CREATE TABLE %s (%s) WITH (autovacuum_enabled = off); COMMENT ON TABLE %1$s IS %s"
                .formatted(table.sql(), Stage.columns(target, types), PartNote.comment(context)));
    StageRights.withhold(destination.session(), table, target);
    return Load.empty(target, Stage.of(table, types, Stage.Fate.KEPT), Optional.empty());
  }

  @Override
  protected Receipt write(Load part, Batch batch) {
    return new Copier(part, work -> work.accept(destination.session()), encoders, context)
        .copy(batch, buffer);
  }

  @Override
  protected VersionedBytes seal(List<Load> loads) {
    if (staged() > 0) {
      loads.stream()
          .filter(load -> load.rows() > 0)
          .forEach(load -> load.target().naming(() -> checkRows(load)));
      destination.session().commitDurably();
      destination.commit();
    }
    return Part.toBytes(loads);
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
      new Sifting(session, bad)
          .inWriter(fill, !replaces(target.resource().name()), written::contains);
    }
  }

  private void restIfIdle() {
    if (staged() == 0) {
      destination.forgetTables();
      destination.rest();
    }
  }
}
