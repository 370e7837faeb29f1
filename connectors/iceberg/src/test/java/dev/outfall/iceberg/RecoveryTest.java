package dev.outfall.iceberg;

import static dev.outfall.iceberg.Session.ITEMS;
import static dev.outfall.iceberg.Session.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.iceberg.RestServer.Fault;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults in the midst of a commit, which the conformance kit cannot cause. */
class RecoveryTest {
  private static final RestServer SERVER = RestServer.SHARED;
  private static final Resource LOG = ITEMS.withName(TableName.of("log")).withKey(List.of());
  // Every test JVM has this variable.
  private static final String VARIABLE = "AWS_SECRET_ACCESS_KEY";

  @TempDir Path folder;

  @AfterEach
  void endFaults() {
    SERVER.behave();
  }

  @ParameterizedTest
  @CsvSource({
    "_outfall_pipelines, 1, REFUSED, false",
    "_outfall_pipelines, 1, ANSWER_LOST, true",
    "log, 1, ANSWER_LOST, true",
    "items, 1, REFUSED, true",
    "items, 1, ANSWER_LOST, true",
    "_outfall_pipelines, 2, REFUSED, true"
  })
  void anUnknownOutcomeKeepsItsFilesAndTheNextRunFindsOut(
      String table, int nth, Fault fault, boolean decided) {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session session = seeded(warehouse)) {
      Commit commit = secondEpoch(session);
      List<String> staged = warehouse.orphans();
      once(table, nth, () -> fault);
      assertThat(session.sink.commit(commit)).isInstanceOf(CommitOutcome.Unknown.class);
      assertThat(warehouse.files(".*")).containsAll(staged);
    }
    try (Session next = new Session(warehouse)) {
      assertThat(next.nextEpoch()).isEqualTo(decided ? 2 : 1);
      if (!decided) {
        assertThat(next.sink.commit(secondEpoch(next))).isEqualTo(CommitOutcome.COMMITTED);
      }
    }
    assertBothEpochsOnce(warehouse);
  }

  @ParameterizedTest
  @ValueSource(strings = {"_outfall_pipelines", "items"})
  void aCommitThatLandsAndSeemsToConflictKeepsItsFiles(String table) {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session session = seeded(warehouse)) {
      Commit commit = secondEpoch(session);
      once(table, 1, () -> Fault.SEEMS_TO_CONFLICT);
      assertThat(session.sink.commit(commit)).isEqualTo(CommitOutcome.COMMITTED);
    }
    assertBothEpochsOnce(warehouse);
  }

  @Test
  void anotherWritersCommitInTheMidstOfOursIsKeptAndItsRewriteNoticed() {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session session = seeded(warehouse)) {
      Commit commit = secondEpoch(session);
      once(
          "items",
          1,
          () -> {
            Foreign other = new Foreign(warehouse.table("items"));
            other.append(row(9L, "theirs"));
            other.compact();
            return Fault.NONE;
          });
      assertThat(session.sink.commit(commit)).isEqualTo(CommitOutcome.COMMITTED);
    }
    assertThat(warehouse.rows("items")).containsExactlyInAnyOrder("1|new", "2|kept", "9|theirs");
    assertThat(warehouse.orphans()).isEmpty();
  }

  @Test
  void compactionGivesWayToAnotherWritersDelete() {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session session = new Session(warehouse).ensure(ITEMS, WriteMode.APPEND)) {
      LongStream.range(0, 3).forEach(id -> session.write(ITEMS, row(id, "a")).commit());
      once(
          "items",
          2,
          () -> {
            new Foreign(warehouse.table("items")).deleteEqual("id", 1L);
            return Fault.NONE;
          });
      session.write(ITEMS, row(3L, "a")).commit();
      assertThat(warehouse.total("items", "data-files")).isEqualTo(4);
      session.write(ITEMS, row(4L, "a")).commit();
    }
    assertThat(warehouse.total("items", "data-files")).isEqualTo(1);
    assertThat(warehouse.total("items", "delete-files")).isZero();
    assertThat(warehouse.rows("items")).containsExactlyInAnyOrder("0|a", "2|a", "3|a", "4|a");
    assertThat(warehouse.orphans()).isEmpty();
  }

  @Test
  void aCommitIsNotRepeatedAfterItsSnapshotWasCompactedAndExpired() {
    Warehouse warehouse = Warehouse.rest(folder);
    Commit commit;
    try (Session session = seeded(warehouse)) {
      commit = secondEpoch(session);
      once("items", 1, () -> Fault.REFUSED);
      assertThat(session.sink.commit(commit)).isInstanceOf(CommitOutcome.Unknown.class);
    }
    assertThat(warehouse.rows("log")).hasSize(2);
    new Foreign(warehouse.table("log")).compact();
    warehouse.table("log").expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
    try (Session next = new Session(warehouse)) {
      assertThat(next.sink.commit(commit)).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    }
    assertThat(warehouse.table("log").snapshots()).hasSize(1);
    assertBothEpochsOnce(warehouse);
  }

  @Test
  void aStalledRunThatWakesInItsCommitDoublesNothing() {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session stalled = seeded(warehouse)) {
      Commit commit = secondEpoch(stalled);
      once(
          "log",
          1,
          () -> {
            new Session(warehouse).close();
            return Fault.NONE;
          });
      assertThat(stalled.sink.commit(commit)).isEqualTo(CommitOutcome.COMMITTED);
      assertThat(stalled.sink.commit(secondEpoch(stalled))).isEqualTo(CommitOutcome.FENCED);
      stalled.sink.abort();
    }
    assertBothEpochsOnce(warehouse);
  }

  @Test
  void aRunThatIsAbortedLeavesNeitherTableNorFiles() {
    Warehouse warehouse = Warehouse.rest(folder);
    try (Session session = new Session(warehouse).ensure(ITEMS, WriteMode.APPEND)) {
      session.write(ITEMS, row(1L, "prepared")).prepare();
      session.write(ITEMS, row(2L, "open"));
      assertThat(warehouse.orphans()).hasSize(4);
      session.sink.abort();
    }
    assertThat(warehouse.catalog().tableExists(warehouse.id("items"))).isFalse();
    assertThat(warehouse.orphans()).isEmpty();
  }

  @Test
  void aTokenOrOAuthOpensACatalogThatRefusesOthers() {
    String secret = System.getenv(VARIABLE);
    SERVER.acceptsAuthorization = ("Bearer " + secret)::equals;
    assertThatThrownBy(() -> new Session(Warehouse.rest(folder)))
        .isInstanceOfSatisfying(
            OutfallException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.ACCESS_DENIED));
    seeded(Warehouse.rest(folder).with("token-env", VARIABLE)).close();

    SERVER.acceptsAuthorization = "Bearer client-credentials-token:sub=me"::equals;
    assertThatThrownBy(() -> new Session(Warehouse.rest(folder).with("token-env", VARIABLE)))
        .hasMessageContaining("denies access")
        .hasMessageNotContaining(secret);
    Warehouse warehouse =
        Warehouse.rest(folder).with("client-id", "me").with("client-secret-env", VARIABLE);
    seeded(warehouse).close();
    assertThat(warehouse.rows("items")).hasSize(2);
  }

  private static Session seeded(Warehouse warehouse) {
    Session session =
        new Session(warehouse).ensure(LOG, WriteMode.APPEND).ensure(ITEMS, WriteMode.UPSERT);
    session.write(LOG, row(1L, "first")).write(ITEMS, row(1L, "old"), row(2L, "kept")).commit();
    return session;
  }

  private static Commit secondEpoch(Session session) {
    return session
        .ensure(LOG, WriteMode.APPEND)
        .ensure(ITEMS, WriteMode.UPSERT)
        .write(LOG, row(2L, "second"))
        .write(ITEMS, row(1L, "new"))
        .prepare();
  }

  private static void assertBothEpochsOnce(Warehouse warehouse) {
    assertThat(warehouse.rows("log")).containsExactlyInAnyOrder("1|first", "2|second");
    assertThat(warehouse.rows("items")).containsExactlyInAnyOrder("1|new", "2|kept");
    assertThat(warehouse.orphans()).isEmpty();
  }

  private static void once(String table, int nth, Supplier<Fault> fault) {
    AtomicInteger seen = new AtomicInteger();
    SERVER.onCommit =
        name -> name.equals(table) && seen.incrementAndGet() == nth ? fault.get() : Fault.NONE;
  }
}
