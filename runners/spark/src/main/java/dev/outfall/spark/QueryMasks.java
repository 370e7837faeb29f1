package dev.outfall.spark;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.engine.cluster.ClusterSink;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;

/**
 * Keeps a query's masks in its checkpoint folder, for destinations that hold no checkpoint. Each
 * change is a new numbered file, since not every file system can replace one in one step.
 */
final class QueryMasks {
  private QueryMasks() {}

  /** Refuses other masks than those of a write's earlier batches. Its lineage names its query. */
  static void hold(ClusterSink<?> sink, String lineage) {
    if (sink.holdsCheckpoint()) {
      return;
    }
    Map<UUID, ? extends StreamingQuery> active =
        SparkSession.active().sharedState().activeStreamingQueries();
    StreamingQuery query = active.get(UUID.fromString(lineage.substring(0, lineage.indexOf('/'))));
    if (query == null) {
      throw new OutfallException(ErrorCode.USAGE, "its streaming query has stopped")
          .during("write to " + sink)
          .hint("Start the query again.");
    }
    Path folder = new Path(checkpointFolder(query), "outfall");
    try {
      FileSystem files = folder.getFileSystem(query.sparkSession().sessionState().newHadoopConf());
      // One function may write from several threads.
      synchronized (QueryMasks.class) {
        update(sink, lineage, files, folder);
      }
    } catch (IOException e) {
      throw new OutfallException(ErrorCode.IO, String.valueOf(e.getMessage()), e)
          .during("record the query's masks in " + folder)
          .hint("Let the driver write there, and start the query again.");
    }
  }

  private static void update(ClusterSink<?> sink, String lineage, FileSystem files, Path folder)
      throws IOException {
    int next = 0;
    while (files.exists(new Path(folder, "masks-" + next))) {
      next++;
    }
    Optional<VersionedBytes> earlier = Optional.empty();
    if (next > 0) {
      try (InputStream in = files.open(new Path(folder, "masks-" + (next - 1)))) {
        earlier = Optional.of(VersionedBytes.fromStored(in.readAllBytes()));
      }
    }
    Optional<VersionedBytes> now = sink.holdToMasks(lineage, earlier);
    if (now.isPresent() && !now.equals(earlier)) {
      Path draft = new Path(folder, "draft");
      try (OutputStream out = files.create(draft)) {
        out.write(now.get().toStored());
      }
      if (!files.rename(draft, new Path(folder, "masks-" + next))) {
        throw new IOException("the file " + draft + " could not be renamed");
      }
    }
  }

  /** The class that has this method is in another package from one Spark 4 to the next. */
  private static String checkpointFolder(StreamingQuery query) {
    try {
      return (String) query.getClass().getMethod("resolvedCheckpointRoot").invoke(query);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This Spark does not name a query's checkpoint folder", e);
    }
  }
}
