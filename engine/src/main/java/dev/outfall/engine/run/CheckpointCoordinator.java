package dev.outfall.engine.run;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.CheckpointLookup;
import dev.outfall.engine.checkpoint.OwnershipCheck;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Names;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.write.BadRow;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.SinkSession;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The checkpoint of one attempt, and the commits that move it. Each destination stores its own. If
 * they differ, the attempt is for those that are furthest behind, and has a {@link #goal}.
 */
public final class CheckpointCoordinator implements AutoCloseable {

  private static final int LONGEST_REASON = 2_000;

  final OwnershipCheck ownership;
  private final WriteSpec output;
  private final ModeHooks mode;

  private final Attempt attempt;
  private final FanOut fanOut;
  private final Map<SinkSession, DestinationCheckpoint> bySession = new LinkedHashMap<>();
  private Positions positions = new Positions(Checkpoint.START);
  private Optional<Positions> goal = Optional.empty();
  private long round;
  // What every commit from now on sets in the engine's state, in all destinations.
  private final Map<StateKey<?>, UnaryOperator<Checkpoint>> shared = new HashMap<>();

  /** What a read mode adds to commits. The defaults are those of an incremental read. */
  interface ModeHooks {
    /** Returns a number that is higher for a destination that is further on. */
    default long rank(DestinationCheckpoint own) {
      return own.get(StateKey.ROUND);
    }

    /** Whether a destination of this rank has met some bad input, and so has its dead letter. */
    default boolean liesBefore(BadRow bad, long rank) {
      return true;
    }

    default long nextRound(long round) {
      return round + 1;
    }

    default void beforeCommit(DestinationCheckpoint own) {}

    default void afterCommit(DestinationCheckpoint own, Checkpoint stored) {}
  }

  public CheckpointCoordinator(Attempt attempt) {
    this(attempt, new ModeHooks() {});
  }

  CheckpointCoordinator(Attempt attempt, ModeHooks mode) {
    this.attempt = attempt;
    this.mode = mode;

    fanOut = attempt.fanOut;
    output = fanOut.output;
    ownership = new OwnershipCheck(output.id());
    fanOut.all.forEach(
        session -> bySession.put(session, new DestinationCheckpoint(output.id(), session)));
  }

  /**
   * Opens the source at the checkpoint, and then the sinks. So everything that can be refused is,
   * before the fence is taken from a run that may be going.
   *
   * @return nothing if another run has moved a checkpoint meanwhile, and this one must begin again
   */
  public <T> Optional<T> open(Supplier<T> openSource) {
    peek();
    pickThoseBehind();
    T source;
    try {
      source = openSource.get();
    } catch (OutfallException e) {
      // The source may have let this run wait for another, which has moved the checkpoint.
      if (e.code() == ErrorCode.CONFLICT && anyOf(DestinationCheckpoint::hasMoved)) {
        return Optional.empty();
      }
      throw e;
    }
    boolean moved = false;
    for (Map.Entry<SinkSession, Optional<Progress>> fenced : attempt.openSinks().entrySet()) {
      moved |= of(fenced.getKey()).opened(fenced.getValue());
    }
    if (moved && output.destinations().size() > 1) {
      return Optional.empty();
    }
    attempt.openDeadLetters(letters -> letters.resume(own -> of(own).stored()));
    if (!moved) {
      return Optional.of(source);
    }
    pickThoseBehind();
    return Optional.of(openSource.get());
  }

  public Positions positions() {
    return positions;
  }

  /** Returns what a destination has stored, between two epochs. */
  public Checkpoint whole(SinkSession session) {
    return of(session).checkpoint(positions);
  }

  /** Returns the positions of the destination that is furthest on, unless all are level. */
  Optional<Positions> goal() {
    return goal;
  }

  DestinationCheckpoint of(SinkSession session) {
    return requireNonNull(bySession.get(session));
  }

  /** Returns an item of the state as each destination will have it. */
  <T> Stream<T> shared(StateKey<T> key) {
    return bySession.values().stream().map(checkpoint -> key.in(withShared(checkpoint.state)));
  }

  /** Gives an item to every destination, with each commit from now on. */
  <T> void share(StateKey<T> key, T value) {
    shared.put(key, old -> key.set(old, value));
  }

  boolean hasUnstoredState() {
    return fanOut.active().stream()
        .map(this::of)
        .anyMatch(checkpoint -> !withShared(checkpoint.state).equals(checkpoint.state));
  }

  /** Whether any destination has a commit of this pipeline. */
  boolean hasBegun() {
    return bySession.values().stream().anyMatch(checkpoint -> checkpoint.stored().isPresent());
  }

  /** Fails an idle run that was reset or overtaken. Without this, only its next commit would. */
  void checkFence() {
    if (anyOf(own -> own.differsFromStore(positions))) {
      commit();
    }
  }

  /** Refuses tables that do not fit the pipeline's identity. */
  void checkOwnership(List<SourceTable> tables) {
    fanOut.inTurn(
        session ->
            ownership.refuseOthersTables(attempt.job.rules(), of(session).allPipelines, tables));
  }

  /** Refuses flags under which a table's new rows would not fit those behind its checkpoint. */
  void checkShapes(List<SourceTable> tables) {
    Map<String, Shape> shapes = of(fanOut.first()).get(Shapes.IN_CHECKPOINT);
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      Shape was = shapes.get(name.qualified());
      Position old = positions.find(name).orElse(null);
      if (was != null && old != null) {
        Names names = attempt.job.rules().of(name).transforms().names();
        Optional<String> misfit =
            was.misfit(
                Shape.of(attempt.job, table.resource()),
                ColumnNames.of(table.resource()),
                column -> old.written().indexOf(names.of(column)) >= 0,
                old.guarded()::isLeftOut);
        if (misfit.isPresent()) {
          throw output.errors().writing(Resume.misfit(name, misfit.get()), name);
        }
      }
    }
  }

  /** Whether another pipeline writes to where a table goes, as the destinations have it now. */
  boolean isShared(TableName table) {
    return anyOf(
        own ->
            ownership.ownerAmong(attempt.job.rules(), own.othersNow(), List.of(table)).isPresent());
  }

  /** Commits what was read, with the positions as they stand. */
  void commit() {
    round = mode.nextRound(round);
    commitInRound();
  }

  /** Commits all that lay before the goal, and so takes on its positions. */
  void commitGoal() {
    positions = goal.orElseThrow();
    commitInRound();
  }

  /**
   * Commits, after a last change to each destination's state, which comes once no more rows can be
   * rejected.
   */
  public void commitState(Consumer<DestinationCheckpoint> lastChange) {
    attempt.commit(
        session -> {
          lastChange.accept(of(session));
          mode.beforeCommit(of(session));
          session.tables.writes().stream()
              .filter(TableWrite::isRouted)
              .forEach(write -> new RoutedTables(of(session), write).update());
          return Optional.of(of(session).checkpoint(positions));
        },
        (session, stored) -> {
          mode.afterCommit(of(session), stored);
          of(session).committed(stored);
        });
  }

  @Override
  public void close() {
    bySession.values().forEach(DestinationCheckpoint::close);
  }

  /**
   * Commits, and commits again if a destination was dropped meanwhile. The source may forget the
   * rows that the dropped one lacks only once the others have recorded the drop.
   */
  private void commitInRound() {

    for (Map<String, String> stored = null; !dropped().equals(stored); ) {
      Map<String, String> now = dropped();
      commitState(
          checkpoint -> {
            checkpoint.state = withShared(checkpoint.state);
            checkpoint.set(StateKey.DROPPED, now);
            checkpoint.set(StateKey.ROUND, round);
            Map<String, Shape> shapes = checkpoint.get(Shapes.IN_CHECKPOINT);
            attempt.shapes.forEach((table, shape) -> shapes.put(table.qualified(), shape));
            checkpoint.set(Shapes.IN_CHECKPOINT, shapes);
          });
      stored = now;
    }
  }

  private boolean anyOf(Predicate<DestinationCheckpoint> test) {
    AtomicBoolean found = new AtomicBoolean();
    attempt.failure.interruptibly(
        () -> fanOut.inTurn(to -> found.compareAndSet(false, test.test(of(to)))));
    return found.get();
  }

  private Checkpoint withShared(Checkpoint own) {
    Checkpoint all = own;
    for (UnaryOperator<Checkpoint> change : shared.values()) {
      all = change.apply(all);
    }
    return all;
  }

  private Map<String, String> dropped() {
    Map<String, String> reasons = new TreeMap<>();
    for (Destination destination : output.destinations()) {
      String why = attempt.state.tracker(destination).dropped;
      if (why != null) {
        reasons.put(destination.key(), why.substring(0, Math.min(why.length(), LONGEST_REASON)));
      }
    }
    return reasons;
  }

  private void peek() {
    CheckpointLookup lookup = new CheckpointLookup();
    bySession.forEach((session, checkpoint) -> lookup.ask(session.destination, checkpoint::peek));
    if (output.failures().dropDestinations() && hasBegun()) {
      // The pipeline has run before, so an outage is waited out before it costs a fresh copy.
      attempt.state.connected = true;
    }
    for (SinkSession session : fanOut.all) {
      if (fanOut.active().size() > 1) {
        lookup.dropped(session.destination).ifPresent(why -> fanOut.drop(session, why));
      }
    }
    fanOut.inTurn(session -> lookup.require(session.destination));
  }

  private void pickThoseBehind() {
    List<DestinationCheckpoint> all =
        fanOut.active().stream()
            .map(this::of)
            .sorted(
                Comparator.comparingLong(this::rank)
                    .thenComparingInt(checkpoint -> checkpoint.positions().tables().size())
                    .thenComparingInt(checkpoint -> -checkpoint.positions().loads().size()))
            .toList();
    DestinationCheckpoint leader = all.get(all.size() - 1);
    round = leader.get(StateKey.ROUND);
    positions = all.get(0).positions();
    Checkpoint own = positions.whole();
    if (own.equals(leader.positions().whole())) {
      return;
    }
    List<SinkSession> behind =
        fanOut.active().stream()
            .filter(session -> of(session).positions().whole().equals(own))
            .toList();
    all.forEach(DestinationCheckpoint::resolveUnknownCommit);
    goal = Optional.of(leader.positions());
    long reached = rank(leader);
    fanOut.catchUp(behind, bad -> mode.liesBefore(bad, reached));
    String ahead = " is behind " + leader.session.destination.shown() + ", and catches up first.";
    behind.forEach(session -> attempt.state.warn(session.destination.shown() + ahead));
  }

  private long rank(DestinationCheckpoint checkpoint) {
    return fanOut.active().size() == 1 || checkpoint.stored().isEmpty()
        ? -1
        : mode.rank(checkpoint);
  }
}
