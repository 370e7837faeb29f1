package dev.outfall.engine.verify;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Parallel;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.Verification;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.plan.TemplateResolver;
import dev.outfall.engine.transform.TableScan;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.value.ValueOrder;
import dev.outfall.engine.verify.HashedRows.Shown;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.LongPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Compares one table at both ends. One pass sums the rows' hashes in buckets, and is all that equal
 * tables take. A second pairs the keys of the buckets that differ, and a third fetches some to
 * show.
 *
 * @param stored the destination's tables, by the names under which rows were sent to them
 */
record TableComparison(
    Map<TableName, SourceTable> stored,
    ComparedColumns compared,
    TableScan scan,
    long seed,
    ErrorContext source) {
  private static final int BUCKET_BITS = 12;
  private static final int MOST_FETCHED = 100;
  private static final int MOST_SHOWN = 10;
  private static final int MOST_SUSPECTS = 200_000;
  private static final int MOST_SUSPECT_VALUES = 4_000_000;

  /** The rows of one key at both ends, by their hashes. */
  private record Sides(Map<Long, Shown> source, Map<Long, Shown> destination) {}

  /** What is known of a table's differences. */
  static final class Findings {
    /** Some of the keys that differ: all of them, unless the counts say more. */
    final Map<Long, KeyRows.Outcome> keys = new HashMap<>();

    final Map<Long, SuspectRow> followed = new HashMap<>();

    long rows;
    long unreadable;
    long missing;
    long extra;
    long changed;
    long lagging;
    boolean complete = true;

    void count(KeyRows.Outcome outcome, int sign) {
      missing += sign * outcome.missing();
      extra += sign * outcome.extra();
      changed += sign * outcome.changed();
    }

    /** Takes out the rows that never held still, and returns how many they are. */
    int dropStillChanging() {
      List<Long> changing =
          keys.keySet().stream()
              .filter(key -> requireNonNull(followed.get(key)).keepsChanging())
              .toList();
      changing.forEach(key -> count(requireNonNull(keys.remove(key)), -1));
      return changing.size();
    }
  }

  /**
   * Returns the table of a routed row. One that has none is missing from a table that cannot exist.
   */
  static TableName tableOf(TemplateResolver resolver, Batch batch, int row) {
    try {
      return resolver.resolve(batch.columns(), row);
    } catch (OutfallException e) {
      return batch.resource().name();
    }
  }

  Findings compare() {
    Findings found = new Findings();
    long[] sums = new long[1 << BUCKET_BITS];
    scan.passedOver().reset();
    scan(
        hashed -> {
          synchronized (sums) {
            long sign = hashed.ofSource ? 1 : -1;
            for (int row = 0; row < hashed.size(); row++) {
              if (hashed.counts(row)) {
                // Odd, so that no number of doubled rows below 2^64 cancels out.
                sums[bucket(hashed.keys[row])] += sign * (hashed.hashOf(row) | 1);
              }
            }
            found.rows += hashed.ofSource ? hashed.size() - hashed.absent.cardinality() : 0;
          }
        });
    found.unreadable = scan.passedOver().sum();
    int most = Math.min(MOST_SUSPECTS, MOST_SUSPECT_VALUES / (compared.columns().size() + 1));
    if (LongStream.of(sums).anyMatch(sum -> sum != 0)) {
      pair(
          key -> sums[bucket(key)] != 0,
          hashed -> {},
          (key, outcome) -> {
            if (!outcome.isSame()) {
              found.count(outcome, 1);
              found.complete &= found.keys.size() < most;
              if (found.complete) {
                found.keys.put(key, outcome);
              }
            }
          });
    }
    return found;
  }

  /** Looks at each value of the differing rows. A row whose values have all arrived was lag. */
  void follow(Findings found) {
    Map<Long, long[]> ours = new HashMap<>();
    Map<Long, long[]> theirs = new HashMap<>();
    found.keys.forEach(
        (key, outcome) -> {
          found.count(outcome, -1);
          ours.put(key, new long[compared.columns().size() + 1]);
          theirs.put(key, new long[compared.columns().size() + 1]);
        });
    found.keys.clear();
    pair(
        ours::containsKey,
        hashed -> {
          Map<Long, long[]> side = hashed.ofSource ? ours : theirs;
          synchronized (side) {
            hashed.addValues(side::get);
          }
        },
        (key, outcome) -> {
          long[] sent = requireNonNull(ours.get(key));
          long[] held = requireNonNull(theirs.get(key));
          SuspectRow row = found.followed.computeIfAbsent(key, unused -> new SuspectRow());
          row.look(sent, held);
          if (!outcome.isSame() && !row.onlyLagged()) {
            found.keys.put(key, outcome);
            found.count(outcome, 1);
          }
        });
    found.lagging += ours.size() - found.keys.size();
  }

  List<Verification.Difference> describe(Findings found) {
    Map<Long, Sides> rows = new HashMap<>();
    found.keys.keySet().stream()
        .limit(MOST_FETCHED)
        .forEach(key -> rows.put(key, new Sides(new LinkedHashMap<>(), new LinkedHashMap<>())));
    if (!rows.isEmpty()) {
      scan(hashed -> fetch(hashed, rows));
    }
    List<Map.Entry<Shown, Verification.Difference>> all = new ArrayList<>();
    rows.forEach(
        (key, sides) -> difference(requireNonNull(found.keys.get(key)), sides).ifPresent(all::add));
    return all.stream()
        .sorted(Map.Entry.comparingByKey(TableComparison::byKey))
        .limit(MOST_SHOWN)
        .map(Map.Entry::getValue)
        .toList();
  }

  private static void fetch(HashedRows hashed, Map<Long, Sides> rows) {
    int[] some =
        IntStream.range(0, hashed.size())
            .filter(row -> !hashed.absent.get(row) && rows.containsKey(hashed.keys[row]))
            .toArray();
    synchronized (rows) {
      List<Shown> shown = hashed.show(some);
      for (int i = 0; i < some.length; i++) {
        Sides sides = requireNonNull(rows.get(hashed.keys[some[i]]));
        Map<Long, Shown> side = hashed.ofSource ? sides.source() : sides.destination();
        if (side.size() < MOST_SHOWN) {
          side.put(shown.get(i).hash(), shown.get(i));
        }
      }
    }
  }

  private Optional<Map.Entry<Shown, Verification.Difference>> difference(
      KeyRows.Outcome outcome, Sides sides) {
    List<Shown> ours = List.copyOf(sides.source().values());
    List<Shown> theirs = List.copyOf(sides.destination().values());
    if (ours.isEmpty() && theirs.isEmpty()) {
      return Optional.empty();
    }
    Shown row = ours.isEmpty() ? theirs.get(0) : ours.get(ours.size() - 1);
    Map<String, String> key = new LinkedHashMap<>();
    List<Verification.Change> changes = new ArrayList<>();
    Optional<Shown> other =
        theirs.stream()
            .filter(each -> outcome.changed() > 0 && each.hash() != row.hash())
            .findFirst();
    for (int i = 0; i < compared.columns().size(); i++) {
      String name = compared.columns().get(i).getName();
      if (compared.key().isEmpty() || compared.key().get(i)) {
        key.put(name, row.values().get(i));
      } else if (other.isPresent() && !other.get().cells().get(i).equals(row.cells().get(i))) {
        changes.add(
            new Verification.Change(name, row.values().get(i), other.get().values().get(i)));
      }
    }
    Verification.Kind kind =
        outcome.changed() > 0
            ? Verification.Kind.CHANGED
            : outcome.missing() > 0 ? Verification.Kind.MISSING : Verification.Kind.EXTRA;
    return Optional.of(
        Map.entry(row, new Verification.Difference(kind, row.table(), key, changes)));
  }

  private void pair(
      LongPredicate wanted,
      Consumer<HashedRows> beside,
      BiConsumer<Long, KeyRows.Outcome> outcomes) {
    try (KeySpill spill = new KeySpill(0)) {
      scan(
          hashed -> {
            beside.accept(hashed);
            for (int row = 0; row < hashed.size(); row++) {
              if (hashed.counts(row) && wanted.test(hashed.keys[row])) {
                spill.add(
                    hashed.keys[row], hashed.hashOf(row), hashed.version(row), hashed.ordinal(row));
              }
            }
          });
      boolean lastWins = compared.lastWins();
      spill.forEach(
          (key, rows) -> outcomes.accept(key, rows.outcome(lastWins, compared.knowsWinner())));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void scan(Consumer<HashedRows> consumer) {
    Parallel.forEach(List.of(true, false), ofSource -> scan(ofSource, consumer));
  }

  private void scan(boolean ofSource, Consumer<HashedRows> consumer) {
    TableWrite write = compared.write();
    TableScan own =
        ofSource ? scan : new TableScan(scan.allocator(), scan.limits(), scan.threads(), false);
    ErrorContext errors = ofSource ? source : new ErrorContext(source.sink(), source.sink(), false);
    Optional<Transform> transform = ofSource ? Optional.of(write.transform) : Optional.empty();
    for (Map.Entry<TableName, SourceTable> table :
        (ofSource ? Map.of(write.to.name(), write.from) : stored).entrySet()) {
      Resource columns = ofSource ? write.to : table.getValue().resource();
      IntFunction<Consumer<Batch>> readers =
          part -> {
            ValueHasher hasher = new ValueHasher(seed, compared.untyped(), scan.allocator());
            HashedRows hashed = new HashedRows(compared, columns, ofSource, part, hasher);
            TemplateResolver resolver = ofSource ? write.resolver().orElse(null) : null;
            return batch -> {
              hashed.load(
                  batch, row -> resolver == null ? table.getKey() : tableOf(resolver, batch, row));
              consumer.accept(hashed);
            };
          };
      own.read(table.getValue(), transform, errors, readers);
    }
  }

  private static int bucket(long key) {
    return (int) (key >>> (Long.SIZE - BUCKET_BITS));
  }

  private static int byKey(Shown a, Shown b) {
    Comparator<@Nullable Object> order =
        Comparator.nullsLast(
            Comparator.<Object, Integer>comparing(
                    value -> value instanceof Number ? 0 : value instanceof Temporal ? 1 : 2)
                .thenComparing(ValueOrder::compare));
    return Arrays.compare(a.key().toArray(), b.key().toArray(), order);
  }
}
