package dev.outfall.testkit;

import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Gathers the checks that follow from what one sink declares. */
final class Checklist {
  record Check(String name, boolean checkpointed, ThrowingConsumer<Trial> body) {}

  private final Class<?> sinkClass;
  private final Capabilities capabilities;
  private final List<Check> checks = new ArrayList<>();

  Checklist(Sink sample) {
    sinkClass = sample.getClass();
    capabilities = sample.capabilities();
  }

  /** Adds a check whose runs are full reads. */
  void add(String name, ThrowingConsumer<Trial> body) {
    checks.add(new Check(name, false, body));
  }

  /** Adds a check whose commits carry checkpoints, unless the sink can only replace. */
  void addCheckpointed(String name, ThrowingConsumer<Trial> body) {
    if (plainMode() != WriteMode.REPLACE) {
      checks.add(new Check(name, true, body));
    }
  }

  /** Adds both kinds, as a sink may take another path for each. */
  void addBoth(String name, ThrowingConsumer<Trial> body) {
    add(name + " (full read)", body);
    addCheckpointed(name + " (checkpointed)", body);
  }

  List<Check> checks() {
    return List.copyOf(checks);
  }

  boolean has(WriteMode mode) {
    return capabilities.modes().contains(mode);
  }

  boolean has(Feature feature) {
    return capabilities.has(feature);
  }

  boolean implementsAbility(Class<?> ability) {
    return ability.isAssignableFrom(sinkClass);
  }

  /** Whether writes show at some time between {@code apply} and the end of {@code prepare}. */
  boolean buffers() {
    return capabilities.durability() == Durability.AFTER_PREPARE;
  }

  boolean transactional() {
    return capabilities.durability() == Durability.AFTER_COMMIT;
  }

  /** Returns the mode for checks that only need some rows written. */
  WriteMode plainMode() {
    return Stream.of(WriteMode.APPEND, WriteMode.UPSERT, WriteMode.MERGE, WriteMode.REPLACE)
        .filter(this::has)
        .findFirst()
        .orElseThrow(() -> new AssertionError("The checks need a mode that adds rows"));
  }

  /** Returns a table in that mode. It has no key if it needs none, so that a doubled row shows. */
  Table plainTable() {
    return plainMode().needsKey() ? Table.of(plainMode(), "id") : Table.of(plainMode());
  }

  /** Returns what the plain table holds after two writes. */
  Row[] afterBoth(Row first, Row second) {
    return plainMode() == WriteMode.REPLACE ? new Row[] {second} : new Row[] {first, second};
  }
}
