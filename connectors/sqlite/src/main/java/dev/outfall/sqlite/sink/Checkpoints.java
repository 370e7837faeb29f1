package dev.outfall.sqlite.sink;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.sqlite.SQLiteOpenMode;

/** Reaches the checkpoints of a file without creating the file, or their table. */
record Checkpoints(Path path, Duration lockTimeout) implements ProgressStore {
  static CheckpointTable in(Database database) {
    return new CheckpointTable(database, Database.table(CheckpointTable.NAME));
  }

  @Override
  public List<Progress> peek() {
    if (Files.notExists(path)) {
      return List.of();
    }
    try (Database database = Database.snapshot(path, lockTimeout, () -> false)) {
      return exist(database) ? in(database).peek() : List.of();
    }
  }

  @Override
  public void forget(String pipeline, Predicate<TableName> tables) {
    if (Files.notExists(path)) {
      return;
    }
    try (Database database =
        Database.open(path, SQLiteOpenMode.READWRITE, lockTimeout, () -> false)) {
      if (exist(database)) {
        database.execute("BEGIN IMMEDIATE");
        in(database).forget(pipeline, tables);
        database.execute("COMMIT");
      }
    }
  }

  private static boolean exist(Database database) {
    return StoredTable.find(database, CheckpointTable.NAME).isPresent();
  }
}
