package dev.outfall.bigtable;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.async.Entries;
import dev.outfall.async.Entry;
import dev.outfall.async.Service;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * Gives the mutations of {@link MutationRows} their times, and sees to their families.
 *
 * @param stamps absent where the server gives the time
 */
record MutationEncoder(Optional<Stamps> stamps, Families families) implements Service.Encoder {
  @Override
  public Entries encode(Batch batch) {
    Column changes = batch.columns().get(MutationRows.CHANGE);
    Column eventTimes = batch.changes().flatMap(Changes::eventTimes).orElse(null);
    return new Entries() {
      private final Steps steps = new Steps();
      private Set<String> stamped = new HashSet<>();
      private long now;

      @Override
      public Entry of(int row) {
        byte[] change = changes.getBytes(row);
        families.requireAll(steps.over(change));
        String key = Steps.orderOf(change);
        if (stamps.isPresent()) {
          long eventTime =
              eventTimes == null || eventTimes.isNull(row) ? 0 : eventTimes.getLong(row) / 1000;
          // Sources that know no time often say 0.
          Steps.setTime(change, eventTime > 0 ? eventTime : stampFor(key));
        }
        return new Entry(key, change);
      }

      /** Rows share a time until one of them comes again. */
      private long stampFor(String key) {
        if (!stamped.add(key) || now == 0) {
          now = stamps.orElseThrow().next();
          stamped = new HashSet<>(Set.of(key));
        }
        return now;
      }
    };
  }
}
