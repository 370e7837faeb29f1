package dev.outfall.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.BigtableServer;
import dev.outfall.fixtures.BuiltJars;
import dev.outfall.fixtures.KafkaServer;
import dev.outfall.fixtures.KinesisServer;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.RedisServer;
import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the docs' examples on the built jars and a plain Spark, with two executors in JVMs of their
 * own.
 */
class BuiltJarsIT {
  private static final BuiltJars JARS = new BuiltJars("spark");
  private static final String JOBS =
      """
      public class Jobs {
        public static void main(String[] args) throws Exception {
          Orders.main(args);
          var spark = org.apache.spark.sql.SparkSession.active();
          for (String statement : args[2].strip().split(";")) spark.sql(statement);
          for (String file : new String[] {"sqlite:x.db", "duckdb:x.db"}) {
            try {
              spark.range(1).write().format("outfall").option("into", "t").mode("append").save(file);
            } catch (RuntimeException e) {
              System.out.println(e.getMessage());
            }
          }
          spark.stop();
        }
      }""";

  @TempDir Path folder;

  @Test
  void onlyNativeCodeKeepsItsName() throws IOException {
    assertThat(JARS.foreignPackages()).containsExactly("org.sqlite");
  }

  @Test
  void theExamplesRunOnTwoExecutors() throws Exception {
    SharedDestination database = Kind.POSTGRESQL.create(folder);
    SharedDestination iceberg = SharedDestination.iceberg(folder);
    SharedDestination mysql = Kind.MYSQL.create(folder);
    SharedDestination lake = Kind.PARQUET.create(folder);
    KinesisServer kinesis = KinesisServer.shared();
    String stream = kinesis.newStream(1);
    BigtableServer.Instance bigtable = BigtableServer.shared().newInstance();
    Path login =
        Files.writeString(
            folder.resolve("client.properties"),
            """
        security.protocol=SASL_PLAINTEXT
        sasl.mechanism=PLAIN
        sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="outfall" password="%s";
        """
                .formatted(KafkaServer.PASSWORD));
    Path job = JARS.compile(folder, Map.of("Orders", JARS.example("java"), "Jobs", JOBS));
    String sql =
        JARS.example("sql").replace("postgresql://me@host/shop", database.address())
            + """
        CREATE TABLE shop (n BIGINT) USING outfall OPTIONS (to '%s', into 'shop', `add` 'id=n * 2, loaded=now()', `where` 'n / 2 > 1');
        INSERT INTO shop SELECT id FROM range(1, 5, 1, 4);
        CREATE TABLE masked (code STRING) USING outfall OPTIONS (to '%s', into 'masked', mask 'code=format');
        INSERT INTO masked SELECT 'hidden-12345' FROM range(0, 4, 1, 4);
        CREATE TABLE frozen (id BIGINT) USING outfall OPTIONS (to '%s', into 'frozen');
        INSERT INTO frozen SELECT id FROM range(4, 6);
        CREATE TABLE lake (id BIGINT) USING outfall OPTIONS (to '%s', into 'lake', sink.compression 'zstd');
        INSERT INTO lake SELECT id FROM range(1, 4);
        CREATE TABLE stream (id INT) USING outfall OPTIONS (to 'kinesis://%s', sink.endpoint '%s', sink.region 'us-east-1');
        INSERT INTO stream VALUES (7);
        CREATE TABLE cells (id INT, name STRING) USING outfall OPTIONS (to '%s', into 'cells', key 'id', sink.emulator '%s', sink.create 'true');
        INSERT INTO cells VALUES (7, 'Ada');
            CREATE TABLE pushed (id INT) USING outfall OPTIONS (to '%s', into 'pushed', key 'id',
              `to.2` 'external:dev.outfall.redis.RedisWriter', `sink.push.job.external.storage.redis.endpoint.default` '%s',
              `sink.properties-file` '%s', `sink.kafka.partitioner.class` 'org.apache.kafka.clients.producer.RoundRobinPartitioner');
            INSERT INTO pushed VALUES (7);"""
                .formatted(
                    mysql.address(),
                    database.address(),
                    iceberg.address(),
                    lake.address(),
                    stream,
                    kinesis.endpoint(),
                    bigtable.address(),
                    BigtableServer.shared().hostAndPort(),
                    KafkaServer.shared().saslAddress(),
                    RedisServer.shared("east").address(0),
                    login);
    List<String> command =
        new ArrayList<>(List.of("env", "SPARK_HOME=" + home(), "SPARK_SCALA_VERSION=2.13"));
    command.add("OUTFALL_MASK_KEY=one");
    command.addAll(Programs.java());
    command.addAll(
        List.of(
            "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
            "--add-opens=java.base/sun.util.calendar=ALL-UNNAMED",
            "-Djava.io.tmpdir=" + folder,
            "-cp",
            JARS.stock(),
            "org.apache.spark.deploy.SparkSubmit",
            "--master",
            "local-cluster[2,1,1024]",
            "--jars",
            String.join(",", JARS.added())));
    for (String setting :
        List.of(
            "ui.enabled=false",
            "driver.host=127.0.0.1",
            "log.level=WARN",
            "sql.warehouse.dir=" + folder.resolve("warehouse"),
            "scheduler.minRegisteredResourcesRatio=1",
            "cores.max=2",
            "executor.extraJavaOptions=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn32m -XX:MetaspaceSize=256m")) {
      command.addAll(List.of("--conf", "spark." + setting));
    }
    command.addAll(
        List.of(
            "--class",
            "Jobs",
            job.toString(),
            database.address(),
            folder.resolve("checkpoints").toString(),
            sql));

    assertThat(Programs.run("", command))
        .contains(
            "sqlite:x.db: it does not take many writers",
            "duckdb:x.db: it does not take many writers");

    assertThat(database.ids("orders")).isEqualTo("10000|10000|0|9999");
    assertThat(
            database.sql(
                "SELECT count(*), count(DISTINCT value) FROM ticks; TABLE customers ORDER BY 1"))
        .isEqualTo("100|100\n" + JARS.example("text").strip());
    assertThat(mysql.ids("shop")).isEqualTo("2|2|6|8");
    assertThat(mysql.sql("SELECT count(DISTINCT loaded) FROM shop")).isEqualTo("1");
    assertThat(database.sql("SELECT count(*), code FROM masked GROUP BY code"))
        .matches("4\\|[a-z]{6}-[0-9]{5}")
        .doesNotContain("hidden", "12345");
    assertThat(iceberg.ids("frozen")).isEqualTo("2|2|4|5");
    assertThat(lake.ids("lake")).isEqualTo("3|3|1|3");
    assertThat(kinesis.read(stream))
        .singleElement()
        .satisfies(record -> assertThat(record.text()).contains("\"id\":7"));
    assertThat(KafkaServer.shared().read("pushed"))
        .extracting(KafkaServer.Stored::value)
        .containsExactly("{\"id\":7}");
    assertThat(RedisServer.shared("east").strings("pushed:")).hasSize(1);
    try (bigtable) {
      assertThat(bigtable.texts("cells")).containsExactly("7 cf:name=Ada");
    }
  }

  /** Workers start executors from a folder laid out as a distribution is. */
  private Path home() throws IOException {
    Path jars = Files.createDirectories(folder.resolve("spark/jars"));
    for (String jar : JARS.stock().split(File.pathSeparator, -1)) {
      Files.createSymbolicLink(jars.resolve(Path.of(jar).getFileName()), Path.of(jar));
    }
    return Files.createFile(jars.resolveSibling("RELEASE")).getParent();
  }
}
