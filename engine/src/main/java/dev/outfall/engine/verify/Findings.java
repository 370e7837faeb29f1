package dev.outfall.engine.verify;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.source.SourceTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What is known of one table's differences. */
public final class Findings {
  /** The keys that differ: all of them, if this is {@link #complete}. */
  final Map<Long, KeyRows.Outcome> keys = new HashMap<>();

  final Map<Long, SuspectRow> followed = new HashMap<>();
  final Map<Long, DifferingRow> located = new HashMap<>();

  /** What the source held under each key at the last look, as {@link KeyRows#sent} has it. */
  final Map<Long, Long> sent = new HashMap<>();

  /** The same for the last look that the pipeline has passed. */
  Map<Long, Long> passed = Map.of();

  /** The destination's tables without their rows, by which a later look converts values alike. */
  List<SourceTable> stored = List.of();

  public long rows;
  public long storedRows;
  public long missing;
  public long extra;
  public long changed;
  public boolean complete = true;
  public boolean keyed;
  public boolean routed;

  /** Whether the destination keeps rows that the source has dropped. */
  public boolean archive;

  /** Whether the destination has marks of soft deletes, which the job does not know of. */
  public boolean softDeleted;

  /** A column that only the destination has, whose values a fresh copy would lose. */
  public Optional<String> ownColumn = Optional.empty();

  long unreadable;
  long lagging;

  /** Whether these are rows that were just written, which did not lag if they are equal now. */
  boolean mended;

  long archived;

  /** The rows that kept changing, and so were left out. */
  public long restless;

  public long differences() {
    return missing + extra + changed;
  }

  /** Returns findings of the same keys, which another inspection can look at again. */
  public Findings again() {
    Findings next = new Findings();
    next.keys.putAll(keys);
    next.located.putAll(located);
    next.rows = rows;
    next.storedRows = storedRows;
    next.missing = missing;
    next.extra = extra;
    next.changed = changed;
    next.keyed = keyed;
    next.routed = routed;
    next.archive = archive;
    next.softDeleted = softDeleted;
    next.ownColumn = ownColumn;
    next.unreadable = unreadable;
    next.archived = archived;
    next.restless = restless;
    next.mended = true;
    return next;
  }

  /** Returns the counts of those among some of its keys that later findings lack. */
  public Findings goneBy(Findings later, Set<Long> among) {
    Findings gone = new Findings();
    among.stream()
        .filter(key -> !later.keys.containsKey(key))
        .forEach(key -> gone.count(requireNonNull(keys.get(key)), 1));
    return gone;
  }

  /** Whether a key differs that is not among some. */
  public boolean differsBeside(Set<Long> some) {
    return !some.containsAll(keys.keySet());
  }

  /** Counts all differences as none. */
  public void excuse() {
    keys.clear();
    missing = 0;
    extra = 0;
    changed = 0;
  }

  void count(KeyRows.Outcome outcome, int sign) {
    missing += sign * outcome.missing();
    extra += sign * outcome.extra();
    changed += sign * outcome.changed();
  }

  /** Takes out the rows that never held still. */
  void dropRestless() {
    List<Long> changing =
        keys.keySet().stream()
            .filter(key -> followed.containsKey(key) && followed.get(key).keepsChanging())
            .toList();
    changing.forEach(key -> count(requireNonNull(keys.remove(key)), -1));
    restless += changing.size();
  }
}
