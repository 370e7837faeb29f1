package dev.outfall.flink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.cluster.ClusterOptions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** A table of Flink SQL that Outfall writes. */
final class OutfallTable implements DynamicTableSink, SupportsOverwrite {
  private static final Option<Integer> PARALLELISM =
      Option.integer("sink.parallelism", "", 1, Short.MAX_VALUE);

  private final String name;
  private final RowType type;
  private final List<String> primaryKey;
  private final Map<String, String> options;

  OutfallTable(String name, RowType type, List<String> primaryKey, Map<String, String> options) {
    this.primaryKey = primaryKey;
    this.name = name;
    this.type = type;
    this.options = new HashMap<>(options);
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode offered) {
    List<String> key = ClusterOptions.keyOf(options).orElse(List.of());
    WriteMode mode = ClusterOptions.modeOf(OutfallSink.withMode(ownOptions(), !key.isEmpty()));
    if (!mode.needsKey()) {
      return ChangelogMode.insertOnly();
    }
    // Only for a primary key does Flink turn the changes of another key into changes of this one.
    if (!offered.containsOnly(RowKind.INSERT)
        && !key.isEmpty()
        && !Set.copyOf(key).equals(Set.copyOf(primaryKey))) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "the query updates its rows, and the option key is not the table's primary key, so stale rows would stay")
          .during("write " + name)
          .hint(
              "Declare PRIMARY KEY ("
                  + String.join(", ", key)
                  + ") NOT ENFORCED, and leave out the option.");
    }
    if (mode == WriteMode.MERGE && !offered.containsOnly(RowKind.INSERT)) {
      requireRoutesInKey();
    }
    ChangelogMode.Builder taken = ChangelogMode.newBuilder();
    for (RowKind kind : offered.getContainedKinds()) {
      boolean removes = kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
      if (!removes || (mode != WriteMode.UPSERT && kind == RowKind.DELETE)) {
        taken.addContainedKind(kind);
      }
    }
    return taken.build();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    Integer parallelism =
        Stream.of("parallelism", PARALLELISM.name())
            .flatMap(option -> Stream.ofNullable(options.get(option)))
            .map(PARALLELISM::parse)
            .findFirst()
            .orElse(null);
    return SinkV2Provider.of(OutfallSink.ofRows(name, type, ownOptions(), true), parallelism);
  }

  @Override
  public void applyOverwrite(boolean overwrite) {
    if (overwrite) {
      options.put("write", WriteMode.REPLACE.toString());
    }
  }

  @Override
  public DynamicTableSink copy() {
    return new OutfallTable(name, type, primaryKey, options);
  }

  @Override
  public String asSummaryString() {
    return "Outfall";
  }

  /**
   * Only the row before an update tells which table it leaves. But for a sink that takes those
   * rows, Flink does not restore the order of a key's changes, which a join may have lost.
   */
  private void requireRoutesInKey() {
    Map<String, String> own = ownOptions();
    // Else the first error would advise this option, which does not help here.
    own.put("per-destination", "true");
    List<String> loose = new ArrayList<>(ClusterOptions.routingOf(own));
    if (!loose.isEmpty()) {
      loose.removeAll(OutfallSink.ofRows(name, type, own, true).key());
    }
    if (!loose.isEmpty()) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "the query updates its rows, and the option into routes by \"%s\", which is not in the primary key, so Flink may send a key's changes out of order"
                  .formatted(loose.get(0)))
          .during("write " + name)
          .hint(
              "Add that column to PRIMARY KEY. A row whose value changes then moves to its new table.");
    }
  }

  private Map<String, String> ownOptions() {
    Map<String, String> own = new HashMap<>(options);
    own.keySet().removeAll(Set.of("parallelism", PARALLELISM.name()));
    return own;
  }
}
