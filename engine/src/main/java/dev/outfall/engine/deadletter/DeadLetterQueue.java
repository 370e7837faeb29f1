package dev.outfall.engine.deadletter;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Progress;
import dev.outfall.engine.checkpoint.LocalFiles;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.write.BadRow;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.SessionContext;
import dev.outfall.engine.write.SinkSession;
import dev.outfall.engine.write.SinkSlot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;

/**
 * Commits an epoch's dead letters just before its rows. After a crash between the two, the rows are
 * read and rejected again, and this knows which letters they already have. Any thread may use it.
 */
public final class DeadLetterQueue {

  private final DeadLetterStore store;
  private final FanOut fanOut;
  // The fingerprints of the stored letters whose rows a destination's checkpoint has not passed.
  private final Map<SinkSession, List<String>> ahead = new HashMap<>();
  private boolean added;
  // Of a full read, by destination: the lines that say that its rows are not known to have arrived.
  private final Map<SinkSession, DeadLetter> aborts = new LinkedHashMap<>();
  private boolean unsettled;

  public DeadLetterQueue(FanOut fanOut) {
    this.fanOut = fanOut;
    WriteSpec output = fanOut.output;
    Address address = output.badRows().deadLetter().orElseThrow();
    if (output.badRows().file().isPresent()) {
      store = new DeadLetterFile(output.id().name(), Path.of(address.rest()));
      return;
    } else if (address.scheme().equals("file")) {
      try {
        LocalFiles.createFolders(Path.of(address.rest()));
      } catch (IOException e) {
        throw DeadLetterFile.explain(e, Path.of(address.rest()));
      }
    }
    store =
        new DeadLetterSink(
            output.ofDeadLetters().orElseThrow(), fanOut, fanOut.failure, SinkSlot.alone(0, 1));
  }

  /** Takes the bad rows of a full read, whose letters count only if its one commit succeeds. */
  public synchronized void openForOneCommit() {
    store.open(tag -> false);
    fanOut.active().forEach(own -> own.badRows.sendTo(bad -> addProvisionally(own, bad)));
  }

  /** Takes the bad rows from now on, given what each destination last committed. */
  public synchronized void resume(Function<SinkSession, Optional<Progress>> stored) {
    List<SinkSession> sessions = fanOut.active();
    BiPredicate<SinkSession, String> isNext =
        (session, tag) -> {
          String key = session.destination.key();
          return stored
              .apply(session)
              .map(last -> tag.equals(DeadLetter.tag(key, SessionContext.after(last.epoch()))))
              .orElse(DeadLetter.keyOf(tag).equals(key) && DeadLetter.isFirst(tag));
        };
    List<DeadLetterStore.Mark> found =
        store.open(tag -> sessions.stream().anyMatch(session -> isNext.test(session, tag)));
    for (SinkSession session : sessions) {
      List<String> own = new ArrayList<>(StateKey.LETTERS_AHEAD.in(stored.apply(session)));
      found.stream()
          .filter(mark -> isNext.test(session, mark.tag()))
          .forEach(mark -> own.add(mark.fingerprint()));
      ahead.put(session, own);
      session.badRows.sendTo(bad -> addUnlessAhead(session, bad));
    }
  }

  /** Makes the epoch's letters durable. */
  public synchronized void commit() {
    if (added) {
      unsettled |= !aborts.isEmpty();
      store.commit(List.copyOf(aborts.values()));
    }
    added = false;
  }

  /** Learns that a destination has committed the rows that the letters are missing from. */
  public synchronized void confirm(SinkSession session) {
    aborts.remove(session);
    if (aborts.isEmpty()) {
      settle();
    }
  }

  /** Returns a destination's checkpoint with the letters that are ahead of it. */
  public synchronized Checkpoint addTo(Checkpoint rows, SinkSession session) {
    return StateKey.LETTERS_AHEAD.set(rows, requireNonNull(ahead.get(session)));
  }

  public synchronized void close() {
    try {
      settle();
    } finally {
      store.close();
    }
  }

  private void settle() {
    if (unsettled) {
      unsettled = false;
      store.settle(List.copyOf(aborts.values()));
    }
  }

  private synchronized void addUnlessAhead(SinkSession session, BadRow bad) {
    DeadLetter letter = DeadLetter.of(bad, session);
    if (!requireNonNull(ahead.get(session)).remove(letter.fingerprint())) {
      add(letter);
    }
  }

  private synchronized void addProvisionally(SinkSession session, BadRow bad) {
    add(DeadLetter.of(bad, session));
    aborts.computeIfAbsent(session, DeadLetter::abort);
  }

  private void add(DeadLetter letter) {
    try {
      store.add(letter);
      added = true;
    } catch (OutfallException e) {
      // It is no fault of the destination that rejected the row.
      fanOut.failure.report(e);
      throw e;
    }
  }
}
