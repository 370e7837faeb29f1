package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.KafkaServer;
import dev.outfall.fixtures.KafkaServer.Stored;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/**
 * Kills a run that appends to PostgreSQL, Parquet and Kafka. {@code scripts/crash-test} kills more.
 */
class FanOutCrashTest extends CommandCase {
  private static final int KILLS = Integer.getInteger("outfall.kills", 3);
  private static final long SEED = Long.getLong("outfall.seed", 1);
  private static final int BACKLOG = 2_000;

  private final KafkaServer kafka = KafkaServer.shared();
  private final String prefix = kafka.newPrefix();

  @Test
  void eachRowArrivesOnceInEachDestination() throws Exception {
    Random random = new Random(SEED);
    Database source = Database.Kind.SQLITE.create(folder);
    Database postgres = Database.Kind.POSTGRESQL.create(folder);
    source.sql("PRAGMA journal_mode = WAL; CREATE TABLE events (id BIGINT PRIMARY KEY, note TEXT)");
    postgres.sql("CREATE TABLE events (id BIGINT, note TEXT)");
    String command =
        "run %s %s lake/ %s --read incremental --cursor id --write append --sink-option topic-prefix=%s --sink-option partitions=2 --commit-rows "
            .formatted(source.address(), postgres.address(), kafka.address(), prefix);
    LongSupplier arrived = () -> Long.parseLong(postgres.sql("SELECT count(*) FROM events"));
    long rows = 0;
    int behind = 0;

    for (int kill = 0; kill < KILLS; kill++) {
      long before = arrived.getAsLong();
      source.sql(
          "WITH RECURSIVE n(i) AS (SELECT %s UNION ALL SELECT i + 1 FROM n WHERE i < %s) INSERT INTO events SELECT i, 'row ' || i FROM n"
              .formatted(rows + 1, before + BACKLOG));
      rows = before + BACKLOG;
      Process run = start((command + "20 --follow").split(" ", -1));
      await(run, () -> arrived.getAsLong() > before);
      LockSupport.parkNanos(random.nextLong(150_000_000));
      run.destroyForcibly().waitFor();
      behind += kafka.read(prefix + "events").size() < arrived.getAsLong() ? 1 : 0;
    }
    Result last = outfall((command + "1000").split(" ", -1));

    assertThat(last.exitCode()).as(last.err()).isZero();
    String once =
        "SELECT count(*), count(DISTINCT id), min(id), max(id), count(*) FILTER (WHERE note = 'row ' || id) FROM ";
    assertThat(
            List.of(
                postgres.sql(once + "events"),
                DuckDb.sql(once + "'" + folder + "/lake/events/*.parquet'")))
        .as("seed %s", SEED)
        .containsOnly("%1$s|%1$s|1|%1$s|%1$s".formatted(rows));
    assertThat(kafka.read(prefix + "events"))
        .as("seed %s", SEED)
        .hasSize((int) rows)
        .containsAll(
            LongStream.rangeClosed(1, rows)
                .mapToObj(
                    id ->
                        new Stored(
                            "{\"id\":" + id + "}",
                            "{\"id\":" + id + ",\"note\":\"row " + id + "\"}"))
                .toList());
    System.out.printf(
        Locale.ROOT,
        "Fan-out: %d kills, %d of them between two commits; each of %,d rows arrived once (seed %d)%n",
        KILLS,
        behind,
        rows,
        SEED);
  }
}
