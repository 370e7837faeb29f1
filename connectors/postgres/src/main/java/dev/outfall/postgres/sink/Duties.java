package dev.outfall.postgres.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import java.util.List;
import java.util.Optional;

/** The steps of a sink in one role. Those that belong to another role are refused. */
interface Duties {
  default Optional<Progress> open() {
    return Optional.empty();
  }

  TableLookup.Entry lookUp(TableName name);

  default void follow(TableName table, List<SchemaChange> changes) {
    throw new OutfallException(ErrorCode.UNSUPPORTED, "a job with many writers alters no table")
        .hint("Alter the table, then start the job again.");
  }

  default void ensureSchema(Resource resource, WritePolicy policy) {
    throw new IllegalStateException("A committer does not write");
  }

  default Receipt apply(Batch batch) {
    throw new IllegalStateException("A committer does not write");
  }

  default void letGo(TableName resource) {}

  default Optional<VersionedBytes> prepare(Epoch epoch) {
    return Optional.empty();
  }

  default CommitOutcome commit(Commit commit) {
    throw new IllegalStateException("A writer does not commit");
  }

  /** Comes once the connections are closed. */
  void abort();
}
