package dev.outfall.mysql.sink;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.NamedLock;
import dev.outfall.mysql.client.Server;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The table of checkpoints, in the address's database. */
final class Checkpoints {
  private static final CheckpointTable.Dialect DIALECT =
      new CheckpointTable.Dialect(
          "VARBINARY(760)",
          "INSERT INTO %s (pipeline, fence) VALUES (?, 1) ON DUPLICATE KEY UPDATE fence = fence + 1",
          "SELECT fence, progress FROM %s WHERE pipeline = ? FOR UPDATE",
          " ENGINE=InnoDB");

  private Checkpoints() {}

  static CheckpointTable on(MysqlSession session) {
    return new CheckpointTable(session, CheckpointTable.NAME, DIALECT);
  }

  /**
   * Raises the fence, and ends the predecessor's session. One that has stalled, or whose machine is
   * gone, would else keep its rows locked.
   */
  static CheckpointTable.Fenced takeFence(MysqlSession session, String database, String pipeline) {
    if (!StoredTable.exists(session, CheckpointTable.NAME)) {
      on(session).create("LONGBLOB");
    }
    session.execute("START TRANSACTION");
    CheckpointTable.Fenced fenced = on(session).takeFence(pipeline);
    NamedLock.of("pipeline", session.fold(database), pipeline).seize(session);
    session.execute("COMMIT");
    return fenced;
  }

  /** Whether a run that has lost its connection lost it to a successor. */
  static boolean isOvertaken(Server server, String pipeline, long fence) {
    try (MysqlSession session = server.connectAside()) {
      return on(session)
          .refuse(new Epoch(pipeline, "", 0), fence)
          .equals(Optional.of(CommitOutcome.FENCED));
    } catch (OutfallException unreachable) {
      return false;
    }
  }

  static List<Progress> peek(Server server) {
    try (MysqlSession session = server.connectAside()) {
      return StoredTable.exists(session, CheckpointTable.NAME) ? on(session).peek() : List.of();
    }
  }

  static void forget(Server server, String pipeline, Predicate<TableName> tables) {
    try (MysqlSession session = server.connectAside()) {
      if (StoredTable.exists(session, CheckpointTable.NAME)) {
        session.execute("START TRANSACTION");
        on(session).forget(pipeline, tables);
        session.execute("COMMIT");
      }
    }
  }
}
