package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Batch;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.postgres.sink.PostgresSink;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Takes one instance of the sink through its steps by hand. */
public final class Steps implements AutoCloseable {
  private static final Epoch EPOCH = new Epoch("manual", "lineage", 0);

  final PostgresSink sink;
  final ManualContext context;

  public Steps(String address, ManualContext context) {
    this.context = context;
    sink = new PostgresSink(WithDatabases.server(address), UnaryOperator.identity());
    sink.open(context);
  }

  public void write(Resource resource, WritePolicy policy, List<? extends List<?>> rows) {
    sink.lookUp(resource.name());
    sink.ensureSchema(resource, policy);
    Batch batch = context.batch(resource, rows, null);
    try {
      sink.apply(batch, policy);
    } finally {
      batch.release();
    }
  }

  public List<VersionedBytes> prepare() {
    return sink.prepare(EPOCH).stream().toList();
  }

  public void commit(List<VersionedBytes> prepared) {
    CommitOutcome outcome =
        sink.commit(
            new Commit(
                EPOCH,
                prepared,
                Optional.of(Checkpoint.START).filter(unused -> context.checkpointed())));
    if (outcome instanceof CommitOutcome.Failed failed) {
      throw failed.error();
    }
    assertThat(outcome).isEqualTo(CommitOutcome.COMMITTED);
  }

  @Override
  public void close() {
    sink.close();
    context.close();
  }
}
