package dev.outfall.postgres.sink;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Commits what many writers prepared, and then clears what will never commit. */
final class ClusterCommitter implements Duties {
  private final Server server;
  private final Destination destination;
  private final SinkContext context;
  private final Committer committer;
  private Set<Stage.Table> beforeFence = Set.of();

  ClusterCommitter(Server server, Destination destination, SinkContext context) {
    this.server = server;
    this.destination = destination;
    this.context = context;
    committer = new Committer(server, destination, context);
  }

  @Override
  public Optional<Progress> open() {

    if (context.checkpointed()) {
      beforeFence =
          PartTables.list(destination.session()).stream()
              .map(PartTables.Found::table)
              .collect(Collectors.toSet());
    }
    return committer.open();
  }

  @Override
  public TableLookup.Entry lookUp(TableName name) {
    TableLookup.Entry entry = destination.lookUp(name);
    destination.rest();
    return entry;
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    CommitOutcome outcome = committer.commit(commit, Optional.of(() -> move(commit)), false);
    if (outcome.equals(CommitOutcome.COMMITTED)
        || outcome.equals(CommitOutcome.ALREADY_COMMITTED)) {
      sweep(commit.epoch());
    }
    return outcome;
  }

  /** A commit that is under way holds its tables, and one that has ended needs them no more. */
  @Override
  public void abort() {
    if (!context.checkpointed()) {
      context
          .epoch()
          .ifPresent(
              epoch -> PartTables.dropAside(server, part -> part.epoch().sharesLineage(epoch)));
    }
  }

  private void move(Commit commit) {
    PgSession session = destination.session();
    List<Load> parts =
        commit.prepared().stream().map(Part::fromBytes).flatMap(List::stream).toList();
    PartTables.hold(
        session, parts.stream().flatMap(part -> part.stage().tables().stream()).toList());
    boolean first =
        parts.stream().anyMatch(part -> part.target().policy().onlyIfEmpty())
            && !PgCheckpoints.hasCommitted(session, commit.epoch());
    for (List<Load> round : Gathering.rounds(session, parts, first)) {
      new Switchover(destination, round, BadRows.refusing(session, context)).run();
    }
  }

  /** The commit stands whatever happens here, and the next one tries again. */
  private void sweep(Epoch committed) {
    try {
      PgSession session = destination.session();
      Leftovers leftovers =
          new Leftovers(committed, context.checkpointed(), context.clock().instant());
      List<Stage.Table> dead = new ArrayList<>();
      for (PartTables.Found part : PartTables.list(session)) {
        if (leftovers.include(
            part.epoch(),
            part.checkpointed(),
            part.stagedAt(),
            beforeFence.contains(part.table()))) {
          dead.add(part.table());
        }
      }
      PartTables.drop(session, dead);
      destination.rest();
    } catch (OutfallException e) {
      destination.abandon();
      context.warn(
          "Staging tables could not be dropped, as "
              + e.reason()
              + ". The next commit tries again.");
    }
  }
}
