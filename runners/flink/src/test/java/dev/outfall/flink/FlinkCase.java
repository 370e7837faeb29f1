package dev.outfall.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Rows;
import java.nio.file.Path;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.io.TempDir;

/** Runs jobs on one real cluster within this JVM. */
abstract class FlinkCase {
  /** Keeps every port of a cluster on loopback. */
  static final Map<String, String> LOOPBACK =
      Map.of(
          "rest.bind-address",
          "127.0.0.1",
          "rest.address",
          "127.0.0.1",
          "rest.bind-port",
          "0",
          "jobmanager.bind-host",
          "127.0.0.1",
          "jobmanager.rpc.address",
          "127.0.0.1",
          "taskmanager.bind-host",
          "127.0.0.1",
          "taskmanager.host",
          "127.0.0.1");

  static final MiniCluster CLUSTER = startCluster();

  @TempDir Path folder;

  /** A row of most tests. */
  public record Event(long id, String note) {}

  /** Keeps each metric, with the group that names it. */
  public static final class Metrics implements MetricReporterFactory, MetricReporter {
    static final Map<Metric, String> SEEN = Collections.synchronizedMap(new IdentityHashMap<>());

    @Override
    public MetricReporter createMetricReporter(Properties properties) {
      return this;
    }

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {}

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
      SEEN.merge(metric, group.getMetricIdentifier(name) + "\n", String::concat);
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}
  }

  /** Takes settings as pairs of key and value. */
  static StreamExecutionEnvironment environment(int parallelism, String... settings) {
    Configuration config = Configuration.fromMap(Map.of("restart-strategy.type", "none"));
    for (int i = 0; i < settings.length; i += 2) {
      config.setString(settings[i], settings[i + 1]);
    }
    return new StreamExecutionEnvironment(config).setParallelism(parallelism);
  }

  static OutfallSink<Event> events(Map<String, String> options) {
    return OutfallSink.of(Rows.converter("events", Event.class), options);
  }

  /** Starts a job, from a savepoint unless its path is empty. */
  static JobID submit(StreamExecutionEnvironment environment, String savepoint) {
    JobGraph graph = environment.getStreamGraph().getJobGraph();
    if (!savepoint.isEmpty()) {
      graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
    }
    return CLUSTER.submitJob(graph).join().getJobID();
  }

  /** Waits for a job's end, and returns what made it fail, if anything. */
  static String await(JobID job) {
    JobResult result = CLUSTER.requestJobResult(job).join();
    return result.getSerializedThrowable().map(ExceptionUtils::stringifyException).orElse("");
  }

  static void run(StreamExecutionEnvironment environment) {
    assertThat(await(submit(environment, ""))).isEmpty();
  }

  private static MiniCluster startCluster() {
    Configuration config = Configuration.fromMap(LOOPBACK);
    config.setString("metrics.reporter.test.factory.class", Metrics.class.getName());
    MiniCluster cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setCommonBindAddress("127.0.0.1")
                .setNumSlotsPerTaskManager(8)
                .build());
    try {
      cluster.start();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
    return cluster;
  }
}
