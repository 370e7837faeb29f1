package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.fixtures.FaultyProxy;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.fixtures.MysqlServer.Flavour;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource
class SinkRecoveryTest extends SinkCase {
  private static final Resource OLD = table("old", text("v"));
  private static final Resource FRESH = table("fresh", text("v"));
  private static final Field ADDED = text("added");
  private static final Resource GROWN = table("old", text("v"), ADDED);
  private static final List<SchemaChange> GROWTH =
      List.of(new SchemaChange.Added(ADDED), new SchemaChange.Filled(ADDED, "it's \\"));

  SinkRecoveryTest(Flavour flavour) {
    super(flavour);
    to.sql("create table old (id int primary key, v text); insert into old values (0, 'before')");
  }

  /** Where a commit's connection ends, and whether the epoch has then committed. */
  private record Cut(String request, boolean delivered, boolean committed) {
    static final List<Cut> ALL =
        List.of(
            new Cut("COMMIT", false, false),
            new Cut("COMMIT", true, true),
            new Cut("RENAME", false, true),
            new Cut("RENAME", true, true));
  }

  private Steps through(FaultyProxy proxy, ManualContext context) {
    return new Steps(
        to.address().replace(":" + to.server().port(), ":" + proxy.port()), context, 0);
  }

  @Test
  void afterACrashInMidCommitTheNextRunFindsAllOrNothing() throws IOException {
    try (FaultyProxy proxy = new FaultyProxy(to.server().port())) {
      int epochs = 0;
      for (Cut cut : Cut.ALL) {
        try (Steps steps = through(proxy, new ManualContext(SinkContext.Role.BOTH))) {
          steps.write(OLD, WriteMode.APPEND, row(epochs + 1, "x"));
          steps.write(
              FRESH.withName(TableName.of("fresh" + epochs)), WriteMode.APPEND, row(1, "x"));
          Commit commit = steps.prepare();
          proxy.cutAtRequestOnce(cut.request, cut.delivered);
          assertThat(steps.sink.commit(commit)).isInstanceOf(CommitOutcome.Unknown.class);
        }
        epochs += cut.committed ? 1 : 0;
        try (Steps next = stream()) {
          assertThat(next.found.map(progress -> progress.epoch().number() + 1).orElse(0L))
              .isEqualTo(epochs);
        }
        assertThat(to.sql("select max(id) from old; show tables like 'fresh%'").lines())
            .as(cut.toString())
            .startsWith("" + epochs)
            .hasSize(1 + epochs);
      }
    }
    assertThat(to.sql("select count(*) from fresh0, fresh1, fresh2; show tables like '%stage%'"))
        .isEqualTo("1");
  }

  @Test
  void aFullReadFindsOutWhatBecameOfItsCommit() throws IOException {
    try (FaultyProxy proxy = new FaultyProxy(to.server().port())) {
      int runs = 0;
      for (Cut cut : Cut.ALL) {
        // With new tables alone, the RENAME is the commit.
        for (boolean alone : cut.request.equals("RENAME") ? List.of(false, true) : List.of(false)) {
          String name = "fresh" + ++runs;
          boolean committed = alone ? cut.delivered : cut.committed;
          try (Steps steps =
              through(proxy, new ManualContext(SinkContext.Role.BOTH).inFullRead())) {
            steps.write(FRESH.withName(TableName.of(name)), WriteMode.APPEND, row(1, "x"));
            if (!alone) {
              steps.write(OLD, WriteMode.APPEND, row(runs, name));
            }
            Commit commit = steps.prepare();
            proxy.cutAtRequestOnce(cut.request, cut.delivered);
            assertThat(steps.sink.commit(commit)).isInstanceOf(CommitOutcome.Unknown.class);
            assertThat(steps.sink.commit(commit))
                .isInstanceOf(
                    committed ? CommitOutcome.Committed.class : CommitOutcome.Failed.class);
            steps.sink.abort();
          }
          assertThat(
                  to.sql("select v from old where v = '%s'; show tables like '%<s'".formatted(name))
                      .lines())
              .hasSize(committed ? (alone ? 1 : 2) : 0);
        }
      }
    }
    assertThat(to.sql("select * from _outfall_commits; show tables like '%stage%'")).isEmpty();
  }

  @Test
  void aLiveRunKeepsItsStagingButLosesANameThatAnotherTakes() {
    try (Steps slow = fullRead()) {
      slow.write(FRESH, WriteMode.APPEND, row(1, "slow"));
      load(FRESH, row(2, "quick")).run();
      slow.write(FRESH, WriteMode.APPEND, row(3, "slow")).write(OLD, WriteMode.REPLACE);
      assertThat(refused(slow::commit))
          .hasMessageContaining("someone else has made the table fresh");
      slow.sink.abort();
    }
    assertThat(to.sql("select v from fresh; select v from old; show tables like '%stage%'"))
        .isEqualTo("quick\nbefore");
  }

  @Test
  void aStalledRunIsFencedAndItsLocksDoNotHoldUpItsSuccessor() {
    try (Steps stalled = tolerant()) {
      stalled.merge(OLD, "u", row(0, "stale"));
      try (Steps successor = stream()) {
        successor.merge(OLD, "u", row(0, "new")).commit();
      }
      assertThat(refused(() -> stalled.merge(OLD, "u", row(0, "staler"))).code())
          .isEqualTo(ErrorCode.FENCED);
    }
    assertThat(to.sql("select v from old")).isEqualTo("new");
  }

  @Test
  void aColumnThatIsAddedInMidEpochSurvivesACrash() {
    for (boolean crashes : List.of(true, false)) {
      try (Steps steps = stream()) {
        steps.merge(OLD, "i", row(1, "earlier"));
        steps.sink.follow(OLD.name(), GROWTH);
        steps.merge(GROWN, "i", row(2, "later", null));
        if (crashes) {
          steps.prepare();
        } else {
          steps.commit();
        }
      }
      assertThat(to.sql("select * from old"))
          .isEqualTo(
              crashes
                  ? "0\tbefore\tNULL"
                  : "0\tbefore\tit's \\\\\n1\tearlier\tit's \\\\\n2\tlater\tNULL");
    }
  }

  @Test
  void anEpochTooLargeToHoldBackIsWrittenAgainAfterItsTableIsAltered() {
    Runnable epoch =
        () -> {
          try (Steps steps = tolerant()) {
            steps.merge(OLD, "i", row(1, "earlier"));
            steps.sink.follow(OLD.name(), GROWTH);
            steps.merge(GROWN, "i", row(2, "later", "own")).commit();
          }
        };
    assertThat(refused(epoch).retryable()).isTrue();
    assertThat(to.sql("select count(*) from old")).isEqualTo("1");
    epoch.run();
    assertThat(to.sql("select added from old")).isEqualTo("it's \\\\\nit's \\\\\nown");
  }

  @Test
  void aColumnKeepsAllElseWhenItIsWidenedOrDropped() {
    to.sql(
        """
        create table t (id int auto_increment primary key, wide bigint,
          v varchar(3) charset latin1 collate latin1_bin not null default 'a\\\\' comment 'it''s NOT NULL',
          e enum('a'), gone int not null comment 'kept')""");
    Field id = ColumnType.INT64.field("id", false);
    Field wide = ColumnType.INT32.field("wide", true);
    Field v = noted(text("v"), "varchar(9) CHARACTER SET latin1 COLLATE latin1_swedish_ci");
    Field e = noted(text("e"), "enum('a','b') CHARACTER SET utf8mb4 COLLATE utf8mb4_bin");
    try (Steps steps = stream()) {
      List<SchemaChange> changes = new ArrayList<>(List.of(new SchemaChange.Relaxed("gone")));
      Stream.of(id, wide, v, e).map(SchemaChange.Widened::new).forEach(changes::add);
      steps.sink.follow(TableName.of("t"), changes);
      steps.merge(
          new Resource(TableName.of("t"), List.of(id, wide, v, e), List.of("id")),
          "i",
          row(1L << 40, 1, "123456789", "b"));
      steps.commit();
    }
    assertThat(to.sql("insert into t () values (); select * from t"))
        .isEqualTo("1099511627776\t1\t123456789\tb\tNULL\n1099511627777\tNULL\ta\\\\\tNULL\tNULL");
    assertThat(to.sql("show create table t"))
        .contains("`wide` bigint", "latin1_bin NOT NULL", "'it''s NOT NULL'", "COMMENT 'kept'");
  }
}
