package dev.outfall.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Address;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Options;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.Sample;
import dev.outfall.jdbc.log.TablePosition;
import dev.outfall.postgres.log.PgFingerprint;
import dev.outfall.postgres.log.WalPoint;
import dev.outfall.postgres.sink.Part;
import dev.outfall.postgres.stage.KeyedRows;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredFormatsTest {
  @Test
  void aCheckpointIsFoundInItsTable() {
    PostgresServer.Database database = PostgresServer.shared().newDatabase();
    database.sql(
        "CREATE TABLE _outfall_checkpoints (pipeline text PRIMARY KEY, fence bigint NOT NULL, progress bytea); INSERT INTO _outfall_checkpoints VALUES ('shop', 3, '\\x"
            + HexFormat.of().formatHex(Sample.bytes("progress-1"))
            + "')");

    try (Sink sink = sinkFor(database)) {
      ProgressStore store = (ProgressStore) sink;
      assertThat(store.peek()).map(Progress::epoch).containsExactly(new Epoch("shop", "line", 7));
      store.forget("shop", Progress.ALL_TABLES);
    }
    assertThat(database.sql("SELECT fence FROM _outfall_checkpoints WHERE progress IS NULL"))
        .isEqualTo("4");
  }

  @Test
  void aStagedTablesCommentSaysWhoseItIs() {
    PostgresServer.Database database = PostgresServer.shared().newDatabase();
    String table = "_outfall_part_" + "0".repeat(32);
    database.sql(
        "SET ROLE writer; CREATE TABLE %s (); COMMENT ON TABLE %1$s IS '%s'"
            .formatted(table, new String(Sample.bytes("postgres-stage-comment-1"), UTF_8)));
    String left = "SELECT count(*) FROM pg_class WHERE relname = '" + table + "'";

    try (Sink sink = sinkFor(database)) {
      ((ProgressStore) sink).forget("shop", Progress.ALL_TABLES);
      assertThat(database.sql(left)).isEqualTo("1");
      ((ProgressStore) sink).forget("my shop", Progress.ALL_TABLES);
      assertThat(database.sql(left)).isEqualTo("0");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void aLogPositionHasItsPointAndItsTable(int version) {
    WalPoint.Commit last =
        version == 1
            ? new WalPoint.Commit(0x16B3748L, 0)
            : new WalPoint.Commit(0x16B3700L, 1_772_357_400_000_000L);
    PgFingerprint.Definition definition =
        new PgFingerprint.Definition(
            List.of("id"),
            77,
            Map.of(16_384L, 2_900L),
            Map.of(16_384L, 16_387L),
            Map.of(16_500L, -5L),
            812,
            PgFingerprint.Archive.KEPT,
            version > 2 ? List.of(16_388L, 16_389L) : List.of());

    assertThat(
            PgFingerprint.read(
                TableName.of("orders"), Sample.state("postgres-log-position-" + version)))
        .isEqualTo(
            new TablePosition<>(
                new WalPoint(
                    "7301/shop", 2, 0x16B3748L, Instant.parse("2026-03-01T09:30:00.123Z"), last),
                new PgFingerprint(
                    16_384,
                    16_400,
                    Map.of("id", 1, "note", 3),
                    4,
                    Map.of(16_384L, 16_390L),
                    Optional.of(definition).filter(unused -> version > 1))));
  }

  @Test
  void aStagedCommitHasItsTargetAndItsStage() {
    Resource orders =
        Resource.of(
                "orders", ColumnType.INT64.field("id", false), ColumnType.TEXT.field("note", true))
            .withKey(List.of("id"));
    Target target =
        new Target(
            orders, WritePolicy.of(WriteMode.MERGE, List.of("id")), "sales", List.of(), true);
    Stage stage =
        Stage.of(
            new Stage.Table("sales", "_outfall_stage"), List.of("bigint", "text"), Stage.Fate.KEPT);

    List<Load> loads = Part.fromBytes(Sample.state("postgres-staged-1"));

    assertThat(loads)
        .singleElement()
        .extracting(Load::target, Load::stage, Load::rows)
        .containsExactly(target, stage, 10L);
    assertThat(loads.get(0).keyed().orElseThrow())
        .extracting(
            KeyedRows::batches,
            KeyedRows::truncatedIn,
            KeyedRows::writesSinceTruncate,
            KeyedRows::deletes,
            KeyedRows::writes,
            rows -> rows.unsentColumns().toString(),
            rows -> rows.unsentIn().toString())
        .containsExactly(3, 2, 6L, false, true, "{1}", "{3}");
  }

  private static Sink sinkFor(PostgresServer.Database database) {
    PostgresSinkFactory factory = new PostgresSinkFactory();
    return factory.create(new Address(database.url()), Options.of(factory.options(), Map.of()));
  }
}
