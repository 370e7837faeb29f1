package dev.outfall.jdbc.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.Cascade;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.CommitStore;
import dev.outfall.api.sink.HiddenTables;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** One run's connections to a database, and the epoch that it is writing. */
public interface SqlRun {
  /** Returns where its commits go. One of many writers has none. */
  default Optional<CommitStore<?>> store() {
    return Optional.empty();
  }

  /** Comes once the fence has been taken. */
  default void opened() {}

  TableLookup.Entry lookUp(TableName name);

  /** As {@link TableLookup} counts. */
  default OptionalLong countRows(TableName name, long most) {
    return OptionalLong.empty();
  }

  /** Makes a table ready for the resource's rows, after the changes of its source. */
  void ensure(Resource resource, WritePolicy policy, List<SchemaChange> changes);

  /** Takes the name under which the batch's table was made ready. */
  Receipt write(TableName table, Batch batch);

  /** As {@link HiddenTables#reveal}. One of many writers hides none. */
  default void rename(TableName from, TableName to) {
    throw new UnsupportedOperationException("Only a run in one process hides tables");
  }

  /** As {@link HiddenTables#discard}. */
  default void drop(TableName table) {
    throw new UnsupportedOperationException("Only a run in one process hides tables");
  }

  /** As {@link Cascade.Applier#cascade}. One of many writers gets none. */
  default void cascade(Cascade cascade) {
    throw new UnsupportedOperationException("Only a run in one process captures changes");
  }

  void letGo(TableName resource);

  /** As {@link Sink#prepare}. */
  Optional<VersionedBytes> prepare();

  /** Hears how the commit of its epoch has ended. */
  default void ended(CommitOutcome outcome) {}

  /** Returns the error to report for a step that failed. */
  default OutfallException explain(OutfallException error) {
    return error;
  }

  /** Closes the connections, which rolls back what is open. It may come twice. */
  default void close() {}

  /** Removes, after {@link #close}, what it has staged and will not commit. */
  default void abort() {}
}
