package dev.outfall.postgres.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.jdbc.source.ListedTable;
import dev.outfall.postgres.source.Listed;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Looks at the catalog now and then, for what the log does not tell: DDL, and new tables. */
final class CatalogWatch {
  private final Map<Long, CapturedTable> tables;
  private final LogCatalog catalog;
  private final SourceContext context;
  private final Duration interval;
  private final Capture capture;
  private final Publication publication;
  private long nextLook;
  private @Nullable Look waiting;
  private boolean newTable;

  /** What the catalog said, which holds for the stream once it reaches {@code lsn}. */
  private record Look(
      long lsn, Instant time, Map<Long, TableState> states, Map<Long, Set<Long>> leaves) {}

  CatalogWatch(
      Map<Long, CapturedTable> tables,
      Attachment attached,
      Publication publication,
      Duration interval) {
    this.publication = publication;
    this.tables = tables;
    this.interval = interval;
    catalog = attached.catalog();
    context = attached.context();
    capture = attached.capture();
  }

  boolean foundNewTable() {
    return newTable;
  }

  void lookIfDue() {
    if (waiting == null && System.nanoTime() - nextLook >= 0) {
      look();
    }
  }

  void look() {
    Instant time = Instant.now();
    Map<Long, TableName> names = new HashMap<>();
    Map<Long, Set<Long>> leaves = new HashMap<>();
    tables.forEach((oid, table) -> names.put(oid, table.name));
    tables.forEach((oid, table) -> leaves.put(oid, Set.copyOf(table.leaves())));
    // In this order, so that a table which is dropped meanwhile does not seem to have left.
    Map<Long, Long> memberships = catalog.ask(publication::memberships);
    Map<Long, TableState> states = catalog.ask(session -> TableState.read(session, names));
    publication.withdrawHarmed(catalog, states.values(), context.warnings());
    boolean grown = false;
    for (CapturedTable table : tables.values()) {
      TableState now = states.get(table.oid);
      if (now == null) {
        context.warnings().accept(table.name + " was dropped at the source. Its rows stay.");
      } else {
        publication.requireMember(table.name, table.membership(), memberships.get(table.oid));
        table.compare(
            now,
            id -> leaves.values().stream().anyMatch(ids -> ids.contains(id)),
            context.warnings());
        grown |= table.lacksColumnsOf(now);
      }
    }
    waiting =
        new Look(
            capture.following() && !grown ? catalog.end() : catalog.mark(), time, states, leaves);
    nextLook = System.nanoTime() + interval.toNanos();
  }

  /** Returns the time of the last look, if the stream has just caught up with it. */
  Optional<Instant> pass(long lsn) {
    Look look = waiting;
    if (look == null || lsn < look.lsn()) {
      return Optional.empty();
    }
    waiting = null;
    for (CapturedTable table : tables.values()) {
      TableState then = look.states().get(table.oid);
      if (then != null) {
        table.keepOnly(then, requireNonNull(look.leaves().get(table.oid)));
        if (table.lacksColumnsOf(then)) {
          // Only if nothing has happened since, as the stream may be past later DDL.
          catalog
              .describe(table.name, table.oid, true)
              .filter(now -> now.state().columns().equals(then.columns()))
              .ifPresent(table::bind);
        }
      }
    }
    newTable = capture.following() && hasNewTable();
    return Optional.of(look.time());
  }

  private boolean hasNewTable() {
    Selection selection = context.selection();
    List<Listed> all = catalog.ask(Listed::all);
    Predicate<Listed> isNew = table -> table.byDefault() && !isCaptured(table);
    // Picking is exact, but refuses a name that matches nothing, as a dropped table's does.
    return all.stream()
            .filter(isNew)
            .map(Listed::name)
            .anyMatch(name -> Selection.isData(name) && selection.covers(name))
        && ListedTable.pick(all, selection).stream().filter(isNew).anyMatch(this::mayJoin);
  }

  /** Under another name it is a new table, as it would be at the next start. */
  private boolean isCaptured(Listed table) {
    CapturedTable known = tables.get(table.oid());
    return known != null && known.name.equals(table.name());
  }

  /** One that cannot, perhaps only because its key is still to come, need not stop the others. */
  private boolean mayJoin(Listed table) {
    Collection<TableState> found =
        catalog
            .ask(session -> TableState.read(session, Map.of(table.oid(), table.name())))
            .values();
    try {
      found.forEach(state -> state.requireCapturable(capture));
      return !found.isEmpty();
    } catch (OutfallException e) {
      context.warnings().accept(e.during("capture the new table " + table.name()).getMessage());
      return false;
    }
  }
}
