package dev.outfall.iceberg;

import static dev.outfall.iceberg.Session.row;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Changes;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Random changes against a map, through compaction and expiry. */
class UpkeepTest {
  private static final int KEYS = 4_000;
  private static final int EPOCHS = 20;
  private static final Resource ITEMS =
      new Resource(
          TableName.of("items"),
          List.of(
              ColumnType.TEXT.field("id", false),
              ColumnType.INT64.field("version", true),
              ColumnType.TEXT.field("large", true)),
          List.of("id"));

  @TempDir Path folder;
  private final Random random = new Random(1);
  private final Map<String, List<Object>> model = new HashMap<>();

  @Test
  void aStreamOfChangesEndsExactWithFewFilesAndSnapshots() {
    try (Warehouse warehouse =
        Warehouse.embedded(folder)
            .with("keep-snapshots", "3")
            .with("keep-snapshots-for", "1ms")
            .with("partition-by", "bucket(2, id)")) {
      try (Session session =
          new Session(warehouse)
              .ensure(
                  ITEMS,
                  new WritePolicy(
                      WriteMode.MERGE,
                      ITEMS.key(),
                      new VersionRule.HighestValue("version"),
                      false,
                      false))) {
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
          for (int batch = 0; batch < 3; batch++) {
            change(session, epoch == 0 ? KEYS / 2 : 1 + random.nextInt(150), epoch);
          }
          session.commit();
        }
      }
      assertThat(warehouse.rows("items"))
          .containsExactlyInAnyOrderElementsOf(
              model.values().stream()
                  .map(values -> values.stream().map(String::valueOf).collect(joining("|")))
                  .toList());
      assertThat(warehouse.total("items", "data-files")).isLessThanOrEqualTo(6);
      assertThat(warehouse.total("items", "delete-files")).isLessThanOrEqualTo(6);
      assertThat(warehouse.table("items").snapshots()).hasSizeLessThanOrEqualTo(5);
      assertThat(warehouse.orphans()).isEmpty();
    }
  }

  @Test
  void aFileIsRewrittenOnceAFifthOfItsRowsAreGoneUnlessUpkeepIsOff() {
    for (boolean upkeep : List.of(true, false)) {
      try (Warehouse warehouse =
          Warehouse.embedded(folder).with("upkeep", String.valueOf(upkeep))) {
        for (WriteMode mode : List.of(WriteMode.APPEND, WriteMode.DELETE)) {
          warehouse
              .into(
                  Pipeline.from(
                      Rows.of(
                          Session.ITEMS,
                          LongStream.range(0, mode == WriteMode.APPEND ? 5_000 : 1_000)
                              .mapToObj(id -> row(id, "a"))
                              .toList())))
              .write(mode)
              .run();
        }
        assertThat(warehouse.total("items", "position-deletes")).isEqualTo(upkeep ? 0 : 1_000);
        assertThat(warehouse.rows("items")).hasSize(4_000).contains("1000|a");
      }
    }
  }

  /** Inserts, deletes, and updates of which some keep a value and some come too late. */
  private void change(Session session, int count, int epoch) {
    List<List<Object>> rows = new ArrayList<>();
    List<Operation> operations = new ArrayList<>();
    try (ColumnBuilder unsent =
        new ColumnBuilder(ColumnType.BINARY.field("unsent", true), session.context.allocator())) {
      random
          .ints(0, KEYS)
          .distinct()
          .limit(count)
          .mapToObj(number -> "key " + number)
          .forEach(
              key -> {
                List<Object> old = model.get(key);
                long version = epoch + random.nextLong(5);
                boolean deletes = random.nextInt(5) == 0;
                boolean keeps = !deletes && old != null && random.nextBoolean();
                String large = "value " + random.nextInt();
                rows.add(row(key, version, keeps ? null : large));
                operations.add(deletes ? Operation.DELETE : Operation.UPDATE);
                unsent.put(keeps ? new byte[] {1 << 2} : null);
                if (old == null || (long) old.get(1) <= version) {
                  model.compute(
                      key,
                      (same, before) ->
                          deletes ? null : row(key, version, keeps ? old.get(2) : large));
                }
              });
      session.write(
          ITEMS,
          rows,
          new Changes(
              operations,
              List.of(),
              Optional.empty(),
              Optional.empty(),
              Optional.of(unsent.finish()),
              Optional.empty()));
    }
  }
}
