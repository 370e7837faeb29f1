package dev.outfall.api.sink;

import dev.outfall.api.TableName;
import java.util.List;

/** An ability: altering an existing table as its source changes. */
public interface SchemaFollower {
  /**
   * Comes just before the {@code ensureSchema} of the changed resource. The changes commit with the
   * epoch. One that the table already has, or exceeds, is passed over.
   */
  void follow(TableName table, List<SchemaChange> changes);
}
