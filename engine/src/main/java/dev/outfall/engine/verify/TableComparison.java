package dev.outfall.engine.verify;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Parallel;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.plan.TemplateResolver;
import dev.outfall.engine.transform.TableScan;
import dev.outfall.engine.transform.Transform;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/**
 * Compares one table at both ends. One pass sums the rows' hashes in buckets, and is all that equal
 * tables take. A second pairs the keys of the buckets that differ.
 *
 * @param stored the destination's tables, by the names under which rows were sent to them
 * @param archive whether the destination keeps rows that the source has dropped
 */
record TableComparison(
    SourceTable from,
    Map<TableName, SourceTable> stored,
    ComparedColumns compared,
    TableScan scan,
    long seed,
    ErrorContext source,
    boolean archive) {
  private static final int BUCKET_BITS = 12;
  private static final int MOST_SUSPECTS = 200_000;
  private static final int MOST_SUSPECT_VALUES = 4_000_000;
  // So few are paired at once, and their keys are kept on the way.
  private static final int FEW_ROWS = 100_000;

  /**
   * Returns the table of a routed row. One that has none is missing from a table that cannot exist.
   */
  static TableName tableOf(TemplateResolver resolver, Batch batch, int row) {
    try {
      return resolver.resolve(batch.columns()::get, row);
    } catch (OutfallException e) {
      return batch.resource().name();
    }
  }

  /** Returns the same comparison of other rows of the two ends. */
  TableComparison over(SourceTable ours, Map<TableName, SourceTable> theirs) {
    return new TableComparison(ours, theirs, compared, scan, seed, source, archive);
  }

  TableComparison reading(TableScan other) {
    return new TableComparison(from, stored, compared, other, seed, source, archive);
  }

  TableComparison near(Findings found) {
    return new Narrowing(this).near(found);
  }

  ErrorContext errors(boolean ofSource) {
    return ofSource ? source : new ErrorContext(source.sink(), source.sink(), false);
  }

  /** Returns what differs, and the part of this comparison in which that lies. */
  Map.Entry<Findings, TableComparison> compare() {
    Findings found = new Findings();
    found.keyed = !compared.key().isEmpty();
    found.routed = compared.write().isRouted();
    found.archive = archive;
    found.softDeleted =
        !compared.write().policy.softDelete()
            && compared.write().to.indexOf(WritePolicy.DELETED_AT) < 0
            && stored.values().stream()
                .anyMatch(table -> table.resource().indexOf(WritePolicy.DELETED_AT) >= 0);
    found.ownColumn =
        stored.values().stream()
            .flatMap(table -> ComparisonSources.unsent(table.resource(), compared.write()).stream())
            .findFirst();
    Optional<Narrowing.Sifted> sifted = new Narrowing(this).byServers();
    found.rows = sifted.map(Narrowing.Sifted::equalRows).orElse(0L);
    found.storedRows = found.rows;
    Optional<TableComparison> rest = sifted.isEmpty() ? Optional.of(this) : sifted.get().rest();
    boolean few = sifted.filter(own -> own.restRows() <= FEW_ROWS).isPresent();
    rest.ifPresent(rows -> rows.compare(found, few));
    return Map.entry(found, rest.orElse(this));
  }

  private void compare(Findings found, boolean few) {
    int most = Math.min(MOST_SUSPECTS, MOST_SUSPECT_VALUES / (compared.columns().size() + 1));
    BiConsumer<Long, KeyRows> judge =
        (key, rows) -> {
          KeyRows.Outcome outcome = outcomeOf(rows);
          found.archived += isArchived(rows) ? 1 : 0;
          if (!outcome.isSame()) {
            found.count(outcome, 1);
            found.complete &= found.keys.size() < most;
            if (found.complete) {
              found.keys.put(key, outcome);
            }
          }
        };
    Consumer<HashedRows> counting =
        hashed -> {
          synchronized (found) {
            int rows = hashed.size() - hashed.absent.cardinality();
            found.rows += hashed.ofSource ? rows : 0;
            found.storedRows += hashed.ofSource ? 0 : rows;
          }
        };
    scan.passedOver().reset();
    if (few) {
      pair(key -> true, counting.andThen(locator(found, key -> true)), judge);
      found.unreadable = scan.passedOver().sum();
      found.located.keySet().retainAll(found.keys.keySet());
      return;
    }
    long[] sums = new long[1 << BUCKET_BITS];
    scan(counting.andThen(hashed -> add(hashed, sums)));
    found.unreadable = scan.passedOver().sum();
    if (LongStream.of(sums).anyMatch(sum -> sum != 0)) {
      pair(key -> sums[bucket(key)] != 0, hashed -> {}, judge);
    }
  }

  /** Reads the keys of the rows that differ, unless they are known. */
  void locate(Findings found) {
    if (found.keyed && !found.located.keySet().containsAll(found.keys.keySet())) {
      scan(locator(found, found.keys::containsKey));
    }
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
    found.sent.clear();
    found.located.clear();
    Consumer<HashedRows> values =
        hashed -> {
          Map<Long, long[]> side = hashed.ofSource ? ours : theirs;
          synchronized (side) {
            hashed.addValues(side::get);
          }
        };
    pair(
        ours::containsKey,
        values.andThen(locator(found, ours::containsKey)),
        (key, rows) -> {
          SuspectRow row = found.followed.computeIfAbsent(key, unused -> new SuspectRow());
          row.look(requireNonNull(ours.get(key)), requireNonNull(theirs.get(key)));
          KeyRows.Outcome outcome = outcomeOf(rows);
          if (!outcome.isSame() && !row.onlyLagged()) {
            found.keys.put(key, outcome);
            found.count(outcome, 1);
            found.sent.put(key, rows.sent());
          }
        });
    found.lagging += found.mended ? 0 : ours.size() - found.keys.size();
  }

  KeyRows.Outcome outcomeOf(KeyRows rows) {
    return isArchived(rows)
        ? new KeyRows.Outcome(0, 0, 0)
        : rows.outcome(compared.lastWins(), compared.knowsWinner());
  }

  /** Hands over each wanted key once, with its rows at both ends. */
  void pair(LongPredicate wanted, Consumer<HashedRows> beside, BiConsumer<Long, KeyRows> keys) {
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
      spill.forEach(keys);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void scan(Consumer<HashedRows> consumer) {
    Parallel.forEach(List.of(true, false), ofSource -> scan(ofSource, consumer));
  }

  void scan(boolean ofSource, Consumer<HashedRows> consumer) {
    TableWrite write = compared.write();
    TableScan own =
        ofSource ? scan : new TableScan(scan.allocator(), scan.limits(), scan.threads(), false);
    Optional<Transform> transform = ofSource ? Optional.of(write.transform) : Optional.empty();
    for (Map.Entry<TableName, SourceTable> table :
        (ofSource ? Map.of(write.to.name(), from) : stored).entrySet()) {
      Resource columns = ofSource ? write.to : table.getValue().resource();
      IntFunction<Consumer<Batch>> readers =
          part -> {
            HashedRows hashed = hashing(columns, ofSource, part);
            TemplateResolver resolver = ofSource ? write.resolver().orElse(null) : null;
            return batch -> {
              hashed.load(
                  batch, row -> resolver == null ? table.getKey() : tableOf(resolver, batch, row));
              consumer.accept(hashed);
            };
          };
      own.read(table.getValue(), transform, errors(ofSource), readers);
    }
  }

  HashedRows hashing(Resource columns, boolean ofSource, int part) {
    ValueHasher hasher = new ValueHasher(seed, compared.untyped(), scan.allocator());
    return new HashedRows(compared, columns, ofSource, part, hasher);
  }

  private boolean isArchived(KeyRows rows) {
    return archive && !rows.isAtSource();
  }

  /** The destination's row counts first, as a delete must carry its version. */
  private Consumer<HashedRows> locator(Findings found, LongPredicate wanted) {
    return hashed -> {
      for (int row = 0; found.keyed && row < hashed.size(); row++) {
        if (hashed.counts(row) && wanted.test(hashed.keys[row])) {
          DifferingRow place = DifferingRow.of(hashed, row, compared);
          synchronized (found) {
            found.located.merge(
                hashed.keys[row],
                place,
                (old, now) ->
                    old.key().isEmpty() || (!hashed.ofSource && !now.key().isEmpty()) ? now : old);
          }
        }
      }
    };
  }

  private static void add(HashedRows hashed, long[] sums) {
    long sign = hashed.ofSource ? 1 : -1;
    synchronized (sums) {
      for (int row = 0; row < hashed.size(); row++) {
        if (hashed.counts(row)) {
          // Odd, so that no number of doubled rows below 2^64 cancels out.
          sums[bucket(hashed.keys[row])] += sign * (hashed.hashOf(row) | 1);
        }
      }
    }
  }

  private static int bucket(long key) {
    return (int) (key >>> (Long.SIZE - BUCKET_BITS));
  }
}
