package dev.outfall.testkit;

import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import java.util.List;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Checks a sink against the whole contract. Extend it in a test, and give it the sink's factory and
 * a {@link Destination}. The sink's declared capabilities decide which checks there are.
 *
 * <p>The JVM needs {@code --add-opens=java.base/java.nio=ALL-UNNAMED}, for Arrow.
 */
public abstract class SinkConformance {
  protected SinkConformance() {}

  /** Returns the factory of the sink under test. */
  protected abstract SinkFactory factory();

  /** Makes an empty destination. Each check gets its own, and closes it. */
  protected abstract Destination newDestination() throws Exception;

  /**
   * Whether an instance can open while another is in the midst of an epoch. Say no where an epoch
   * locks the whole destination: a successor then opens only between epochs.
   */
  protected boolean opensDuringAnEpoch() {
    return true;
  }

  /** Whether a checkpoint can be read during an epoch. Say no where its lock keeps readers out. */
  protected boolean peeksDuringAnEpoch() {
    return true;
  }

  /**
   * Whether a sink that takes many writers keeps their prepared rows in the destination. Say no
   * where the bytes from {@code prepare} hold the rows themselves: then nothing can be left over.
   */
  protected boolean stagesInTheDestination() {
    return true;
  }

  /** Whether merge can empty a table. Say no for a log, which must then refuse a truncate. */
  protected boolean truncates() {
    return true;
  }

  /** Returns one test for each promise that this sink makes. */
  @TestFactory
  public final List<DynamicTest> theSinkKeepsTheContract() throws Exception {
    Checklist list;
    try (Trial trial = new Trial(factory(), newDestination(), false);
        Sink sample = trial.newSink()) {
      list = new Checklist(sample);
      if (trial.speaksSql()) {
        SqlSinkChecks.addTo(list);
      }
    }
    ModeChecks.addTo(list);
    KeyChecks.addTo(list, truncates());
    ValueChecks.addTo(list);
    NameChecks.addTo(list);
    BatchChecks.addTo(list);
    CommitChecks.addTo(list);
    RecoveryChecks.addTo(list);
    CheckpointChecks.addTo(list, peeksDuringAnEpoch());
    FenceChecks.addTo(list, opensDuringAnEpoch());
    WriterChecks.addTo(list, truncates());
    if (stagesInTheDestination()) {
      LeftoverChecks.addTo(list);
    }
    SchemaChecks.addTo(list);
    EngineChecks.addTo(list);
    return list.checks().stream()
        .map(check -> Promises.test(check.name(), () -> run(check)))
        .toList();
  }

  private void run(Checklist.Check check) throws Throwable {
    try (Trial trial = new Trial(factory(), newDestination(), check.checkpointed())) {
      check.body().accept(trial);
    }
  }
}
