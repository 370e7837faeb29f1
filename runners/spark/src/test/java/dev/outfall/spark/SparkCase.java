package dev.outfall.spark;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.io.TempDir;

/** Runs jobs on one real Spark within this JVM, whose tasks get three tries. */
abstract class SparkCase {
  static final SparkSession SPARK =
      SparkSession.builder()
          .master("local[3,3]")
          .config("spark.ui.enabled", false)
          .config("spark.driver.host", "127.0.0.1")
          .config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.sql.shuffle.partitions", 3)
          // The default starts a process for each file that it touches.
          .config(
              "spark.sql.streaming.checkpointFileManagerClass",
              "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager")
          .config("spark.sql.session.timeZone", "UTC")
          .config(
              "spark.sql.warehouse.dir", Path.of("target", "warehouse").toAbsolutePath().toString())
          .getOrCreate();

  @TempDir Path folder;

  static void write(Dataset<?> rows, String mode, String address, String... options) {
    rows.write().format("outfall").options(options(address, options)).mode(mode).save();
  }

  /** Takes further options as pairs of key and value. The table is {@code t}. */
  static Map<String, String> options(String address, String... more) {
    Map<String, String> options = new HashMap<>(Map.of("to", address, "into", "t"));
    for (int i = 0; i < more.length; i += 2) {
      options.put(more[i], more[i + 1]);
    }
    return options;
  }
}
