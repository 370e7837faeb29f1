package dev.outfall.engine;

import static dev.outfall.engine.Scripts.ids;
import static dev.outfall.engine.Scripts.part;
import static dev.outfall.engine.Scripts.table;

import dev.outfall.api.Batch;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.fixtures.MemorySink;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.memory.BufferAllocator;

/** A source and a sink that run a test's action at one step of the lifecycle. */
class Stage extends MemorySink {
  enum Step {
    SOURCE_OPEN,
    SINK_OPEN,
    ENSURE_SCHEMA,
    SPLIT,
    READ,
    MID_ROW,
    APPLY,
    PREPARE,
    COMMIT
  }

  final AtomicInteger closes = new AtomicInteger();
  volatile SinkContext context;
  private final Step step;
  private final Runnable action;

  Stage(Step step, Runnable action) {
    this.step = step;
    this.action = action;
  }

  Pipeline copy(BufferAllocator allocator) {
    Source source =
        new Source() {
          @Override
          public List<SourceTable> open(SourceContext unused) {
            at(Step.SOURCE_OPEN);
            return List.of(table(TableName.of("t"), Stage.this::split));
          }

          @Override
          public void close() {
            closes.incrementAndGet();
          }
        };
    return Pipeline.from(source).to(this).allocator(allocator).batchRows(4).parallelism(2);
  }

  @Override
  public Optional<Progress> open(SinkContext given) {
    context = given;
    at(Step.SINK_OPEN);
    return Optional.empty();
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    at(Step.ENSURE_SCHEMA);
    super.ensureSchema(resource, policy);
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    at(Step.APPLY);
    return super.apply(batch, policy);
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    at(Step.PREPARE);
    return Optional.empty();
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    at(Step.COMMIT);
    return super.commit(commit);
  }

  @Override
  public void close() {
    closes.incrementAndGet();
  }

  private List<Part> split() {
    at(Step.SPLIT);
    return List.of(part(this::read), part(out -> ids(out, 100, 189)));
  }

  private void read(RowWriter out) {
    ids(out, 0, 10);
    at(Step.READ);
    out.begin();
    out.column(0).putLong(10);
    at(Step.MID_ROW);
    out.end();
  }

  private void at(Step reached) {
    if (reached == step) {
      action.run();
    }
  }
}
