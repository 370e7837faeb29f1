package dev.outfall.engine;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Decides how the snapshot of a captured table is written, before any of its changes. */
final class Baselines {
  private final Job job;
  private final Capabilities sink;
  private final ChangeFeed.Baseline baseline;

  Baselines(Job job, Capabilities sink, ChangeFeed.Baseline baseline) {
    this.job = job;
    this.sink = sink;
    this.baseline = baseline;
  }

  /**
   * Returns the snapshot's route.
   *
   * @param changes the route that the table's changes take
   * @param again whether the snapshot takes the place of what the destination holds
   */
  Route rows(Route changes, boolean again) {
    SourceTable table = changes.from;
    Resource own = table.resource();
    WritePolicy policy = changes.policy;
    // A sink that can replace holds tables, and loads one fastest when it is not asked for keys.
    if (holdsTables() && !(again && needsTruncate(policy))) {
      WriteMode mode = again ? WriteMode.REPLACE : WriteMode.APPEND;
      policy = new WritePolicy(mode, policy.key(), policy.version(), !again, false);
    }
    if (job.keepsHistory()) {
      List<Part> parts =
          table.split().stream().map(part -> stamped(own, part, Operation.SNAPSHOT, 1)).toList();
      table = new PlainTable(own, parts, table.estimatedRows());
    }
    return changes.taking(table, policy);
  }

  /** Returns the truncate that goes before a repeated snapshot, unless that replaces by itself. */
  Optional<Route> truncate(Route rows) {
    if (rows.policy.mode() == WriteMode.REPLACE) {
      return Optional.empty();
    }
    Resource resource = rows.from.resource();
    Part part =
        new Part(
            "",
            0,
            out -> {
              out.begin(Operation.TRUNCATE);
              IntStream.range(0, resource.fields().size()).forEach(i -> out.column(i).putNull());
              out.end();
            });
    Part written = job.keepsHistory() ? stamped(resource, part, Operation.TRUNCATE, 0) : part;
    return Optional.of(rows.taking(PlainTable.of(resource, written), rows.policy));
  }

  private boolean holdsTables() {
    return sink.modes().containsAll(Set.of(WriteMode.APPEND, WriteMode.REPLACE));
  }

  private boolean needsTruncate(WritePolicy policy) {
    return job.keepsHistory() || policy.softDelete();
  }

  private Part stamped(Resource table, Part part, Operation operation, long ordinal) {
    long time = ChronoUnit.MICROS.between(Instant.EPOCH, baseline.time());
    BitSet none = new BitSet();
    Consumer<RowWriter> reader =
        out -> {
          History history = new History(table.fields(), out::column);
          Runnable stamp = () -> history.put(operation, baseline.position(), ordinal, time, none);
          part.reader().accept(new Stamping(out, stamp));
        };
    return new Part(part.name(), part.weight(), reader);
  }

  private record Stamping(RowWriter out, Runnable stamp) implements RowWriter {
    @Override
    public ColumnBuilder column(int index) {
      return out.column(index);
    }

    @Override
    public void begin(Operation operation) {
      out.begin();
    }

    @Override
    public boolean toleratesBadRows() {
      return out.toleratesBadRows();
    }

    @Override
    public void reject(String raw, OutfallException error) {
      out.reject(raw, error);
    }

    @Override
    public void reject(List<? extends @Nullable Object> values, OutfallException error) {
      out.reject(values, error);
    }

    @Override
    public void end() {
      stamp.run();
      out.end();
    }

    @Override
    public void advance(VersionedBytes checkpointDelta) {
      throw new IllegalStateException("A snapshot has no position of its own");
    }
  }
}
