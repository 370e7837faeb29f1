package dev.outfall.postgres.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.log.DescribedTable;
import dev.outfall.jdbc.source.ListedTable;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.catalog.TypeCatalog;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.source.Listed;
import dev.outfall.postgres.source.Snapshot;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A run's hold on its source, once everything has been checked.
 *
 * @param now the end of the log as the run began
 * @param tables those selected, by their number
 * @param positions of the tables that have one
 */
record Attachment(
    SourceContext context,
    Capture capture,
    LogCatalog catalog,
    Replication replication,
    LogPoint now,
    Map<Long, TableState> tables,
    Map<Long, LogPosition> positions) {

  /** Reads the selected tables and their positions, and refuses those that do not fit. */
  static Attachment of(
      SourceContext context,
      Capture capture,
      LogCatalog catalog,
      Replication replication,
      Publication publication) {
    LogPoint now = replication.identify();
    Map<Long, TableName> names = new LinkedHashMap<>();
    ListedTable.pick(catalog.ask(Listed::all), context.selection())
        .forEach(table -> names.put(table.oid(), table.name()));
    Map<Long, TableState> found = catalog.ask(session -> TableState.read(session, names));
    Map<Long, TableState> tables = new LinkedHashMap<>();
    Map<Long, LogPosition> positions = new HashMap<>();
    Set<Long> leaves = new HashSet<>();
    Set<LogPoint> checked = new HashSet<>();
    List<TableState> all =
        names.keySet().stream().map(found::get).filter(Objects::nonNull).toList();
    publication.withdrawHarmed(catalog, all, context.warnings());
    for (TableState table : all) {
      table.requireCapturable(capture, all);
      if (!table.leaves().keySet().stream().allMatch(leaves::add)) {
        throw new OutfallException(ErrorCode.USAGE, "a partition is selected beside its table")
            .about(table.name())
            .hint("Pick one of the two with --table.");
      }
      tables.put(table.oid(), table);
      VersionedBytes stored = capture.from().positions().get(table.name());
      if (stored != null) {
        LogPosition position = LogPosition.read(table.name(), stored);
        if (checked.add(position.point())) {
          replication.requireAncestor(table.name(), position.point(), now);
        }
        if (position.oid() != table.oid()) {
          throw Resume.misfit(
              table.name(), "another table has taken its name since its checkpoint");
        }
        positions.put(table.oid(), position);
      }
    }
    return new Attachment(context, capture, catalog, replication, now, tables, positions);
  }

  /** Returns the tables that need a snapshot. */
  List<TableState> fresh() {
    return tables.values().stream().filter(table -> !positions.containsKey(table.oid())).toList();
  }

  /** Whether no destination has a position, and so a use for an existing slot. */
  boolean beginsAfresh() {
    return positions.isEmpty() && !capture.shared();
  }

  Optional<LogPoint> earliest() {
    return points().min(Comparator.comparingLong(LogPoint::lsn));
  }

  Stream<LogPoint> points() {
    return positions.values().stream().map(LogPosition::point);
  }

  /** Call it within {@link PgSession#qualifying}. */
  List<SourceTable> describe(PgSession session) {
    TypeCatalog types = new TypeCatalog(session);
    String database = session.identity();
    List<SourceTable> described = new ArrayList<>();
    for (TableState table : tables.values()) {
      List<Field> fields = List.copyOf(catalog.fields(session, types, table).values());
      described.add(
          new DescribedTable(
              new Resource(table.name(), fields, table.key(capture)),
              Optional.of(database + "/" + table.sql())));
    }
    return described;
  }

  /** Refuses to start what would fail later, or would miss changes. */
  void check(PgSession session, Slot slot, Publication publication) {
    Optional<Slot.State> state = slot.find(session);
    slot.check(state, points().mapToLong(LogPoint::lsn).max());
    Map<Long, Long> memberships = publication.memberships(session);
    positions.forEach(
        (oid, position) -> {
          TableName name = requireNonNull(tables.get(oid)).name();
          if (position.point().lsn() < state.orElseThrow().confirmed()) {
            throw Resume.misfit(name, "the slot has moved on while runs left this table out");
          }
          publication.requireMember(name, position.membership(), memberships.get(oid));
        });
    boolean replacesSlot = slot.own() && beginsAfresh() && state.isPresent();
    if (!fresh().isEmpty() && !replacesSlot) {
      Readiness.forNewSlot(session);
    }
    fresh().forEach(table -> Readiness.forSnapshot(session, table));
    Hazards.check(session, tables.values(), capture, context.warnings());
    if (slot.own()) {
      Hazards.ofFailoverSlot(session, context.warnings());
    }
    if (!publication.own()) {
      publication.check(session, tables.values(), context.warnings());
      return;
    }
    if (!publication.exists(session)) {
      Readiness.forNewPublication(session);
    }
    fresh().stream()
        .filter(table -> !memberships.containsKey(table.oid()))
        .forEach(table -> Readiness.forPublishing(session, table));
  }

  /** Describes the tables as the snapshot has them, and gives them its position. */
  List<SourceTable> describeFresh(
      PgSession session, Snapshot reader, LogPoint point, Publication publication) {

    Map<Long, TableName> fresh = new LinkedHashMap<>();
    fresh().forEach(table -> fresh.put(table.oid(), table.name()));
    Map<Long, TableState> states = TableState.read(session, fresh);
    Map<Long, Long> memberships = publication.memberships(session);
    TypeCatalog types = new TypeCatalog(session);
    List<SourceTable> described = new ArrayList<>();
    fresh.forEach(
        (oid, name) -> {
          TableState state = states.get(oid);
          if (state == null) {
            throw new OutfallException(ErrorCode.UNAVAILABLE, "it was dropped").about(name);
          }
          Relation all = reader.describe(name);
          List<Relation.Attribute> logged = new ArrayList<>(all.columns());
          if (logged.removeIf(Relation.Attribute::generated)) {
            context
                .warnings()
                .accept(
                    "The log does not hold generated columns, so those of "
                        + name
                        + " are left out.");
          }
          Relation relation =
              new Relation(all.name(), all.kind(), logged, state.key(capture), all.equality());

          List<Field> fields = List.copyOf(catalog.fields(session, types, state).values());
          described.add(
              new RangedTable(reader.rows(new Resource(name, fields, relation.key()), relation)));
          tables.put(oid, state);
          positions.put(
              oid,
              new LogPosition(
                  point,
                  oid,
                  memberships.getOrDefault(oid, 0L),
                  state.columns(),
                  state.lastColumn(),
                  state.files()));
        });
    return described;
  }
}
