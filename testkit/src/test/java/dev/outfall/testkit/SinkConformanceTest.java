package dev.outfall.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.WriteMode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The kit passes sinks that keep the contract, and catches each that does not. */
class SinkConformanceTest {
  private enum Kind {
    DATABASE(
        Capabilities.of(Durability.AFTER_COMMIT, WriteMode.values())
            .with(
                Feature.ENCODED_INTEGRITY,
                Feature.ATOMIC_ACROSS_TABLES,
                Feature.KEEPS_UNSENT_VALUES,
                Feature.MERGES_WITHOUT_KEY,
                Feature.HOLDS_CHECKPOINT,
                Feature.VERSION_COLUMN,
                Feature.SOFT_DELETE,
                Feature.SPECIAL_VALUES)),
    LAKE(
        Capabilities.of(Durability.AFTER_COMMIT, WriteMode.APPEND, WriteMode.REPLACE)
            .with(Feature.HOLDS_CHECKPOINT, Feature.MANY_WRITERS)),
    WAREHOUSE(DATABASE.capabilities.with(Feature.MANY_WRITERS)),
    FILE(Capabilities.of(Durability.AFTER_COMMIT, WriteMode.REPLACE)),
    CACHE(
        Capabilities.of(Durability.AFTER_APPLY, WriteMode.UPSERT, WriteMode.MERGE, WriteMode.DELETE)
            .with(Feature.IDEMPOTENT, Feature.MANY_WRITERS)),
    STREAM(Capabilities.of(Durability.AFTER_APPLY, WriteMode.APPEND));

    @SuppressWarnings("ImmutableEnumChecker") // It copies its sets.
    final Capabilities capabilities;

    Kind(Capabilities capabilities) {
      this.capabilities = capabilities;
    }
  }

  private record Factory(Kind kind, Set<Flaw> flaws) implements SinkFactory {
    @Override
    public String name() {
      return "memory";
    }

    @Override
    public String help() {
      return "Keeps rows in memory.";
    }

    @Override
    public String example() {
      return "memory:name";
    }

    @Override
    public Sink create(Address address, Options options) {
      Capabilities declared =
          flaws.contains(Flaw.CLAIMS_THAT_APPEND_IS_IDEMPOTENT)
              ? kind.capabilities.with(Feature.IDEMPOTENT)
              : kind.capabilities;
      return new ReferenceSink(MemoryStore.at(address), declared, flaws);
    }
  }

  @TestFactory
  List<DynamicTest> aCorrectSinkOfEachKindPasses() throws Exception {
    List<DynamicTest> all = new ArrayList<>();
    for (Kind kind : Kind.values()) {
      for (DynamicTest check : checks(kind)) {
        all.add(dynamicTest(kind + ": " + check.getDisplayName(), check.getExecutable()));
      }
    }
    return all;
  }

  @ParameterizedTest
  @EnumSource
  void aBrokenSinkIsCaughtByItsCheck(Flaw flaw) throws Exception {
    Kind kind =
        flaw == Flaw.BUFFERS_WHAT_IT_CALLS_DURABLE
            ? Kind.STREAM
            : flaw.needsManyWriters() ? Kind.WAREHOUSE : Kind.DATABASE;

    assertThat(checks(kind, flaw))
        .filteredOn(check -> check.getDisplayName().startsWith(flaw.caughtBy))
        .isNotEmpty()
        .allSatisfy(
            check ->
                assertThatThrownBy(check.getExecutable()::execute)
                    .hasMessageStartingWith("Not kept: " + flaw.caughtBy));
  }

  @Test
  void theChecksFollowWhatIsDeclared() throws Exception {
    assertThat(checks(Kind.STREAM))
        .extracting(DynamicTest::getDisplayName)
        .doesNotHaveDuplicates()
        .contains("upsert is refused, as it is not declared")
        .noneMatch(name -> name.contains("fence") || name.startsWith("upsert keeps"));
  }

  @Test
  void aReaderThatFailsIsToldApartFromTheSink() {
    Destination broken =
        new Destination() {
          @Override
          public String address() {
            return "memory:none";
          }

          @Override
          public List<List<String>> read(String table, List<Field> columns) throws IOException {
            throw new IOException("no such table");
          }
        };

    try (Trial trial = new Trial(new Factory(Kind.STREAM, Set.of()), broken, false)) {
      assertThatThrownBy(() -> trial.read(Table.of(WriteMode.APPEND)))
          .hasMessageContainingAll("Destination.read", "no such table");
    }
  }

  private static List<DynamicTest> checks(Kind kind, Flaw... flaws) throws Exception {
    return new SinkConformance() {
      @Override
      protected SinkFactory factory() {
        return new Factory(kind, Set.of(flaws));
      }

      @Override
      protected Destination newDestination() {
        return new MemoryStore();
      }
    }.theSinkKeepsTheContract();
  }
}
