package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Address;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Source;
import dev.outfall.cli.ChangeLog.Change;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Random changes, batch sizes, epochs and faults leave what a plain map would hold. */
class ModelTest {
  private static final int ROUNDS = 4;
  private static final int SEEDS = Integer.getInteger("outfall.seeds", 1);

  /** Deletes under a version column are left out: their result depends on where epochs end. */
  enum Policy {
    APPEND(WriteMode.APPEND),
    UPSERT(WriteMode.UPSERT),
    UPSERT_BY_VERSION(WriteMode.UPSERT),
    MERGE(WriteMode.MERGE),
    SOFT_DELETE(WriteMode.MERGE);

    final WriteMode mode;

    Policy(WriteMode mode) {
      this.mode = mode;
    }
  }

  @TempDir Path folder;

  static Stream<Arguments> cases() {
    List<Arguments> cases = new ArrayList<>();
    for (int round = 0; round < SEEDS; round++) {
      for (Database.Kind kind : Database.Kind.values()) {
        for (Policy policy : Policy.values()) {
          cases.add(Arguments.of(kind, policy, cases.size()));
        }
      }
    }
    return cases.stream();
  }

  @ParameterizedTest(name = "{0}, {1}, seed {2}")
  @MethodSource("cases")
  void theDestinationMatchesTheModel(Database.Kind kind, Policy policy, int seed) {
    Random random = new Random(seed);
    Database database = kind.create(folder);
    Faults faults = new Faults(random.nextLong());
    List<Change> log = new ArrayList<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (int left = 50 + random.nextInt(150); left > 0; left--) {
        log.add(randomChange(random, policy, log.size()));
      }
      faults.allow(2);
      runToTheEnd(policy, log, () -> faults.around(sink(database)), new Random(random.nextLong()));

      String marked =
          policy == Policy.SOFT_DELETE
              ? "CASE WHEN _deleted_at IS NULL THEN '' ELSE '+' END"
              : "''";
      String query = "SELECT id, region, version, coalesce(note, 'NULL') || %s FROM items";
      assertThat(database.sql(query.formatted(marked)).lines())
          .as("%s, %s, seed %s, round %s", kind, policy, seed, round)
          .containsExactlyInAnyOrderElementsOf(model(policy, log));
    }
    assertThat(faults.injected()).isPositive();
  }

  private static Change randomChange(Random random, Policy policy, int index) {
    int dice = random.nextInt(policy.mode == WriteMode.MERGE ? 100 : 70);
    Operation operation =
        dice < 35 ? Operation.INSERT : dice < 70 ? Operation.UPDATE : Operation.DELETE;
    return new Change(
        dice == 99 ? Operation.TRUNCATE : operation,
        random.nextInt(15),
        random.nextBoolean() ? "north" : "south",
        index / 20 + random.nextInt(12),
        random.nextInt(8) == 0 ? null : "n" + index);
  }

  private static List<String> model(Policy policy, List<Change> log) {
    if (policy == Policy.APPEND) {
      return log.stream().map(Change::line).toList();
    }
    Map<String, Change> rows = new HashMap<>();
    Set<String> deleted = new HashSet<>();
    for (Change change : log) {
      switch (change.operation()) {
        case TRUNCATE -> deleted.addAll(rows.keySet());
        case DELETE -> deleted.add(change.key());
        default -> {
          Change old = rows.getOrDefault(change.key(), change);
          boolean stale = policy == Policy.UPSERT_BY_VERSION && old.version() > change.version();
          rows.put(change.key(), stale ? old : change);
          deleted.remove(change.key());
        }
      }
    }
    return rows.values().stream()
        .filter(row -> policy == Policy.SOFT_DELETE || !deleted.contains(row.key()))
        .map(row -> row.line() + (deleted.contains(row.key()) ? "+" : ""))
        .toList();
  }

  /** Starts the pipeline again, with other sizes, each time that it dies. */
  private static void runToTheEnd(
      Policy policy, List<Change> log, Supplier<Sink> sinks, Random random) {
    List<String> key = policy.mode.needsKey() ? List.of("id", "region") : List.of();
    while (true) {
      long seed = random.nextLong();
      Supplier<Source> sources = () -> new ChangeLog(log, key, new Random(seed));
      try (BufferAllocator allocator = new RootAllocator()) {
        Pipeline pipeline =
            Pipeline.from(sources)
                .to(sinks)
                .name("model")
                .read(ReadMode.INCREMENTAL)
                .write(policy.mode)
                .batchRows(1 + random.nextInt(20))
                .commitRows(1 + random.nextInt(50))
                .allocator(allocator);
        if (policy == Policy.UPSERT_BY_VERSION) {
          pipeline.versionColumn("version");
        } else if (policy == Policy.SOFT_DELETE) {
          pipeline.softDelete();
        }
        pipeline.run();
        return;
      } catch (OutfallException e) {
        // The engine does not wait out an outage of a destination that it has never reached.
        assertThat(e.reason()).as(e.getMessage()).isIn(Faults.DEATH, Faults.OUTAGE);
      }
    }
  }

  private static Sink sink(Database database) {
    Address address = new Address(database.address());
    for (SinkFactory factory : ServiceLoader.load(SinkFactory.class)) {
      if (factory.schemes().contains(address.scheme())) {
        return factory.create(address, Options.of(factory.options(), Map.of()));
      }
    }
    throw new AssertionError("No sink serves " + address);
  }
}
