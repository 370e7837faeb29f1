package dev.outfall.postgres;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Everything between the staging tables and COMMIT, in the committer's one transaction. */
final class Switchover {

  private final Destination destination;
  private final PgSession session;
  private final List<Load> loads;
  private final List<Load> direct;

  Switchover(Destination destination, Collection<Load> loads) {
    this.destination = destination;
    session = destination.session();
    direct = loads.stream().filter(load -> load.direct().isPresent()).toList();
    // Runs that lock in one order cannot deadlock each other.
    this.loads =
        loads.stream()
            .filter(load -> load.direct().isEmpty())
            .sorted(Comparator.comparing(l -> l.target().sql()))
            .toList();
  }

  void run() {
    // Asked anew, since another run may have created a table while this one was loading.
    List<Load> created = new ArrayList<>();
    List<Load> filled = new ArrayList<>();
    for (Load load : loads) {
      load.target()
          .naming(
              () -> {
                boolean exists = destination.lock(load.target());
                if (!exists && load.target().expected()) {
                  throw new OutfallException(ErrorCode.CONFLICT, "it was dropped during the run");
                } else if (!exists) {
                  created.add(load);
                }
                if (exists || !load.stage().becomesTable()) {
                  filled.add(load);
                }
              });
    }
    NewTables newTables = new NewTables(session, created);
    newTables.create();
    filled.forEach(load -> load.target().naming(() -> alter(load.target(), newTables)));
    List<Fill> fills = check(filled);
    destination
        .locks()
        .waiting(
            fills.stream().map(fill -> fill.table().name()).toList(),
            Locks.Mode.CHANGE,
            () -> {
              new TableChanges(session, fills).apply();
              // Before the sequences move, which no rollback undoes.
              return session.execute("SET CONSTRAINTS ALL IMMEDIATE");
            });
    newTables.finishKeys();
    for (Fill fill : fills) {
      fill.target().naming(() -> Sequences.movePast(fill, fill.rows(), destination));
      if (fill.load().stage().fate() != Stage.Fate.KEPT) {
        session.execute("DROP TABLE " + fill.load().stage().sql());
      }
    }
    for (Load load : direct) {
      DirectCopy copy = load.direct().orElseThrow();
      Fill written = new Fill(load, copy.table(), copy.conversions());
      load.target().naming(() -> Sequences.movePast(written, copy.table().ownRows(), destination));
      session.execute("DROP TABLE " + load.stage().sql());
    }
  }

  private void alter(Target target, NewTables types) {
    if (target.changes().isEmpty() && !target.policy().softDelete()) {
      return;
    }
    Relation table = requireNonNull(destination.describe(List.of(target.sql())).get(target.sql()));
    List<String> statements = Alterations.of(session, target, table);
    if (!statements.isEmpty()) {
      destination.locks().take(session, target.sql(), Locks.Mode.ALTER);
      target.definitions().forEach(types::createType);
      statements.forEach(session::execute);
    }
  }

  private List<Fill> check(List<Load> filled) {
    Map<String, Relation> tables =
        destination.describe(filled.stream().map(load -> load.target().sql()).toList());
    List<Fill> fills = new ArrayList<>();
    for (Load load : filled) {
      Target target = load.target();
      Relation table = requireNonNull(tables.get(target.sql()));
      target.naming(
          () -> {
            target.policy().checkExistingRows(() -> session.countRows(table.ownRows()));
            Fill fill = Fill.of(load, table);
            ValueCheck.run(session, fill);
            fills.add(fill);
          });
    }
    return fills;
  }
}
