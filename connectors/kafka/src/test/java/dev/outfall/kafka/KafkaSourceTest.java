package dev.outfall.kafka;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.internal.Sealed;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.KafkaServer;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.Waiting;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class KafkaSourceTest extends TopicCase {
  private final long began = System.currentTimeMillis();

  @Test
  void newFieldsPartitionsAndTopicsJoinAndTheGroupShowsTheOffsets() throws Exception {
    KAFKA.create(topic, 1);
    send(null, "{'id':1,'n':5,'zip':'007','empty':null}");
    read(ReadMode.INCREMENTAL).name(topic).run();
    KAFKA.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(2))).all().get();
    try (KafkaProducer<byte[], byte[]> producer = producer(Map.of())) {
      producer
          .send(
              new ProducerRecord<>(
                  topic,
                  1,
                  null,
                  quoted("{'id':2,'n':3.7,'tags':[1, {'a':null}],'empty':1.50,'later':null}")
                      .getBytes(UTF_8)))
          .get();
    }
    KAFKA.create(prefix + "u", 1);
    KAFKA.send(prefix + "u", 0, null, "{\"big\":12345678901234567890123}");
    assertThat(read(ReadMode.INCREMENTAL).name(topic).status().tables())
        .singleElement()
        .satisfies(table -> assertThat(table.rowsBehind()).hasValue(1));

    read(ReadMode.INCREMENTAL).name(topic).run();
    read(ReadMode.INCREMENTAL).name(topic).run();

    assertThatThrownBy(read(ReadMode.INCREMENTAL).name(topic).table("t").key("id")::repair)
        .hasMessageContaining("may have let go");
    assertThat(types()).isEqualTo("id bigint, n numeric, zip text, empty text, tags json");
    assertThat(rows("TABLE t ORDER BY id"))
        .containsExactly("1|5|007||", "2|3.7||1.50|[1,{\"a\":null}]");
    assertThat(rows("TABLE u")).containsExactly("12345678901234567890123");
    assertThat(
            KAFKA
                .admin()
                .listConsumerGroupOffsets("outfall-" + topic)
                .partitionsToOffsetAndMetadata()
                .get()
                .values())
        .map(each -> each.offset())
        .containsExactly(1L, 1L, 1L);
  }

  @Test
  void onlyCommittedRecordsAreReadAndMetadataBecomesColumns() throws Exception {
    KAFKA.create(topic, 1);
    try (KafkaProducer<byte[], byte[]> producer = producer(Map.of("transactional.id", topic))) {
      producer.initTransactions();
      for (int id = 1; id <= 3; id++) {
        producer.beginTransaction();
        ProducerRecord<byte[], byte[]> record =
            new ProducerRecord<>(
                topic,
                0,
                1_000L * id,
                ("k" + id).getBytes(UTF_8),
                ("{\"id\":" + id + "}").getBytes(UTF_8));
        record.headers().add("a", new byte[] {'x'}).add("a", new byte[] {-1}).add("b", null);
        producer.send(record).get();
        if (id == 1) {
          producer.abortTransaction();
        } else if (id == 2) {
          producer.commitTransaction();
        }
      }
      read(ReadMode.INCREMENTAL, "metadata=key,headers,time,partition,offset").run();
      producer.abortTransaction();
    }

    assertThat(
            rows(
                "SELECT id, _key, _headers, extract(epoch FROM _time)::int, _partition, _offset FROM t"))
        .containsExactly("2|k2|{\"a\":[\"x\",{\"base64\":\"/w==\"}],\"b\":null}|2|0|2");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void removedOffsetsAndATopicThatWasMadeAgainStopTheRun(ReadMode mode) throws Exception {
    KAFKA.create(topic, 1);
    send("{'id':1}", "{'id':1}");
    read(mode).run();
    send("{'id':2}", "{'id':2}");
    send("{'id':3}", "{'id':3}");
    KAFKA
        .admin()
        .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(2)))
        .all()
        .get();
    assertThatThrownBy(read(mode)::run)
        .hasMessageContaining("removed offsets 1 to 1 of partition 0");

    read(mode).table("t").reset(false);
    (mode == ReadMode.CDC
            ? read(mode, "start=2001-01-01")
            : read(mode, "start=2001-01-01").write(WriteMode.APPEND))
        .run();
    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1", "3");

    KAFKA.admin().deleteTopics(List.of(topic)).all().get();
    KAFKA.create(topic, 1);
    try (KafkaProducer<byte[], byte[]> producer = producer(Map.of())) {
      for (int i = 0; i < 5; i++) {
        producer.send(new ProducerRecord<>(topic, "{\"id\":9}".getBytes(UTF_8))).get();
      }
    }
    assertThatThrownBy(read(mode)::run).hasMessageContaining("is not the one of the checkpoint");
  }

  @ParameterizedTest
  @CsvSource({"INCREMENTAL, 2", "CDC, 2", "CDC, 3"})
  void recordsThatTheBrokersHaveLostStopTheRunOnceOthersHaveTheirOffsets(ReadMode mode, int count)
      throws Exception {
    KAFKA.create(topic, 1);
    sendAt(1, 1);
    sendAt(2, 2);
    read(mode).run();
    String id = idOfTopic();
    // As a broker that is restored from a backup with the first record: the same id and epoch.
    KAFKA.admin().deleteTopics(List.of(topic)).all().get();
    Waiting.until(
        () ->
            !KAFKA
                .admin()
                .listTopics()
                .names()
                .toCompletionStage()
                .toCompletableFuture()
                .join()
                .contains(topic));
    KAFKA.create(topic, 1);
    sendAt(1, 1);
    IntStream.range(1, count).forEach(n -> sendAt(10 + n, 10 + n));
    replaceInCheckpoint(id, idOfTopic());

    assertThatThrownBy(read(mode)::run).hasMessageContaining("have lost records of partition 0");
    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1", "2");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void aLastRecordThatHasExpiredIsNoLoss(ReadMode mode) throws Exception {
    KAFKA.create(topic, 1);
    sendAt(1, 1);
    read(mode).run();
    KAFKA
        .admin()
        .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(1)))
        .all()
        .get();
    sendAt(2, 2);
    read(mode).run();

    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1", "2");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void latestIsStoredAtOnce(ReadMode mode) {
    KAFKA.create(topic, 1);
    assertThatThrownBy(read(mode, "start=latest")::run)
        .hasMessageContaining("start=latest cannot be stored");
    send("{'id':1}", "{'id':1}");
    read(mode, "start=latest").run();
    send("{'id':2}", "{'id':2}");
    read(mode, "start=latest").run();

    assertThat(rows("TABLE t")).containsExactly("2");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void aRecordThatCannotBeParsedIsABadRowWithItsOffsetAndBytes(ReadMode mode, @TempDir Path folder)
      throws Exception {
    KAFKA.create(topic, 1);
    send("{'id':1}", "{'id':1}");
    read(mode).run();
    send("{'id':2}", "{'id':");
    KAFKA.send(List.of(new ProducerRecord<>(topic, new byte[] {0, -1})));
    Path letters = folder.resolve("letters.ndjson");

    assertThatThrownBy(read(mode)::run)
        .hasMessageContaining("the record at offset 1 of partition 0 is not valid JSON");
    read(mode).deadLetter(letters.toString()).run();
    read(mode).deadLetter(letters.toString()).run();

    assertThat(Files.readAllLines(letters))
        .satisfiesExactly(
            letter -> assertThat(letter).contains("offset 1 of partition 0", "{\\\"id\\\":"),
            letter -> assertThat(letter).contains("offset 2 of partition 0", "base64:AP8="));
    assertThat(rows("TABLE t")).containsExactly("1");
  }

  @Test
  void aFollowerAppliesKeysAndTombstonesAndTakesNewTopics() throws Exception {
    KAFKA.create(topic, 1);
    send("a", "{'n':1}");
    send("b", "{'n':2}");
    read(ReadMode.CDC).run();
    Run run = read(ReadMode.CDC).follow().start();
    send("a", null);
    send("b", "{'n':2.5,'more':true}");
    KAFKA.create(prefix + "u", 1);
    KAFKA.send(prefix + "u", 0, "{\"id\":7}", "{\"v\":\"x\"}");
    Waiting.until(
        () ->
            run.awaitFor(Duration.ofMillis(100))
                || (rows("SELECT to_regclass('u')").contains("u") && !rows("TABLE u").isEmpty()));
    run.stop();
    run.await();

    assertThat(rows("SELECT _key, n, more FROM t")).containsExactly("b|2.5|t");
    assertThat(rows("SELECT id, v FROM u")).containsExactly("7|x");
    assertThat(read(ReadMode.CDC).plan().toString()).contains("key=[_key]");
    assertThatThrownBy(read(ReadMode.CDC)::repair).hasMessageContaining("no current rows");
    assertThatThrownBy(read(ReadMode.INCREMENTAL).name("other").into("x{_table}")::run)
        .hasMessageContaining("has no value, which makes it a delete");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void aDestinationThatFellBehindCatchesUpExactly(ReadMode mode) {
    PostgresServer.Database second = PostgresServer.shared().newDatabase();
    Supplier<Pipeline> both =
        () ->
            read(mode).alsoTo(second.url()).write(WriteMode.APPEND).retryFor(Duration.ofMillis(1));
    KAFKA.create(topic, 2);
    send("{'id':1}", "{'id':1}");
    both.get().run();
    second.sql(
        """
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE insufficient_privilege; END';
        CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse();
        ALTER TABLE t ENABLE ALWAYS TRIGGER refuse""");
    KAFKA.send(topic, 1, "{\"id\":2}", "{\"id\":2}");
    assertThatThrownBy(both.get()::run).isInstanceOf(OutfallException.class);
    second.sql("DROP TRIGGER refuse ON t");
    KAFKA.send(
        List.of(
            new ProducerRecord<>(
                topic, 0, 5L, "{\"id\":3}".getBytes(UTF_8), "{\"id\":3}".getBytes(UTF_8))));
    both.get().run();

    assertThat(List.of(target, second))
        .map(database -> database.sql("SELECT id FROM t ORDER BY id"))
        .containsOnly("1\n2\n3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"user-1", "{'id':'A'}"})
  void aRowThatItsTombstoneWouldMissIsRefused(String key) {
    KAFKA.create(topic, 1);
    send(key, "{'id':'a'}");

    assertThatThrownBy(read(ReadMode.CDC).key("id")::run)
        .hasMessageContaining("a tombstone would not delete its row");
    read(ReadMode.CDC, "tombstones=skip").key("id").run();

    assertThat(rows("TABLE t")).containsExactly("a");
  }

  @Test
  void whatARecordsKeyCannotFindAgainIsRefused() {
    KAFKA.create(topic, 1);
    send("{'id':1}", "{'id':1,'c':'a'}");
    send("{'id':1}", null);

    assertThatThrownBy(read(ReadMode.CDC).into("t_{c}")::run)
        .hasMessageContaining("could be in two tables");
    assertThatThrownBy(read(ReadMode.CDC).key("id", "c")::run)
        .hasMessageContaining("tombstone whose key lacks \"c\"");
  }

  @Test
  void aKeyThatRepeatsAMaskedValueMustBeMaskedToo() {
    KAFKA.create(topic, 1);
    send("user:ada@a.org", "{'email':'ada@a.org'}");
    send("user:bob@a.org", "{'email':'bob@a.org'}");
    send("user:bob@a.org", null);

    assertThatThrownBy(read(ReadMode.CDC).maskKey("k").mask("email")::run)
        .hasMessageContaining("Add --mask _key");
    read(ReadMode.CDC).maskKey("k").mask("email", "_key").run();

    assertThat(rows("SELECT length(email), length(_key) FROM t")).containsExactly("64|64");
  }

  @ParameterizedTest
  @EnumSource(names = {"FULL", "INCREMENTAL", "CDC"})
  void metadataThatRepeatsAHiddenValueMustBeMaskedToo(ReadMode mode) {
    KAFKA.create(topic, 1);
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(
            topic,
            quoted("{'email':'ada@a.org'}").getBytes(UTF_8),
            quoted("{'email':'ada@a.org','phone':'555 0100','n':7}").getBytes(UTF_8));
    record.headers().add("from", "tel:555 0100".getBytes(UTF_8));
    KAFKA.send(List.of(record));
    Pipeline load = read(mode, "metadata=key,headers").maskKey("k").mask("email").exclude("phone");

    assertThatThrownBy(load::run).hasMessageContainingAll("\"email\"", "Add --mask _key");
    assertThatThrownBy(load.mask("_key")::run)
        .hasMessageContainingAll("\"phone\"", "Add --mask _headers");
    load.mask("_headers").run();

    assertThat(rows("SELECT length(email), length(_key), length(_headers), n FROM t"))
        .containsExactly("64|64|64|7");
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void aKeyThatRepeatsAHiddenValueOnlyLaterStopsTheRunThen(ReadMode mode) {
    KAFKA.create(topic, 1);
    send("user-1", "{'email':'ada@a.org','n':7}");
    Pipeline load = read(mode, "metadata=key").maskKey("k").mask("email").exclude("n");
    load.run();
    send("user-2", "{'email':'bob@a.org','n':2}");
    load.run();
    send("user-cyd@a.org", "{'email':'cyd@a.org','n':7}");

    for (int run = 0; run < 2; run++) {
      assertThatThrownBy(load::run).hasMessageContainingAll("\"email\"", "Add --mask _key");
    }
    assertThat(rows("SELECT _key FROM t ORDER BY 1")).containsExactly("user-1", "user-2");
    load.set("rename", "_key=_key").run();
    assertThat(rows("SELECT count(*) FROM t")).containsExactly("3");
  }

  @ParameterizedTest
  @EnumSource(names = {"FULL", "INCREMENTAL", "CDC"})
  void soDoesOneKeyAmongOthersThatRepeatsANestedValue(ReadMode mode) {
    KAFKA.create(topic, 1);
    send("user-1", "{'id':'a','user':{'mails':['ada@a.org'],'age':30}}");
    send("bob@a.org", "{'id':'b','user':{'mails':['bob@a.org'],'age':40}}");

    assertThatThrownBy(read(mode, "metadata=key").exclude("user")::run)
        .hasMessageContainingAll("\"user\"", "Add --mask _key");
  }

  @Test
  void aLaterKeyThatRepeatsAnOpenValueChangesNothing() {
    KAFKA.create(topic, 1);
    send("user-1", "{'email':'ada@a.org','phone':'555 0100'}");
    Pipeline load = read(ReadMode.CDC).exclude("phone");
    load.run();
    send("bob@a.org", "{'email':'bob@a.org','phone':'555 0101'}");
    load.run();
    send("user-1", null);
    load.run();

    assertThat(rows("TABLE t")).containsExactly("bob@a.org|bob@a.org");
  }

  @Test
  void aKeyThatOnlyHappensToHoldAHiddenValueArrivesOnRequest() {
    KAFKA.create(topic, 1);
    send("order-1", "{'id':'a','count':1}");
    Pipeline load = read(ReadMode.INCREMENTAL, "metadata=key").exclude("count");

    assertThatThrownBy(load::run).hasMessageContaining("--rename _key=_key");
    load.set("rename", "_key=_key").run();

    assertThat(rows("TABLE t")).containsExactly("a|order-1");
  }

  @Test
  void rowsThatAnEmptyTopicCannotReplaceAfterAResetAreRefused() throws Exception {
    KAFKA.create(topic, 1);
    send("a", "{'n':1}");
    read(ReadMode.CDC).run();
    send("a", null);
    KAFKA
        .admin()
        .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(1)))
        .all()
        .get();
    read(ReadMode.CDC).table("t").reset(false);

    assertThatThrownBy(read(ReadMode.CDC)::run).hasMessageContaining("Empty the table");
    target.sql("TRUNCATE t");
    read(ReadMode.CDC).run();
    send("b", "{'n':2}");
    read(ReadMode.CDC).run();

    assertThat(rows("SELECT _key FROM t")).containsExactly("b");
  }

  @Test
  void aFloatThatItsSchemaCannotHoldIsABadRow() {
    KAFKA.create(topic, 1);
    for (String value : List.of("1.5", "'-Infinity'", "1e39", "'1d'")) {
      send(
          null,
          "{'schema':{'type':'struct','fields':[{'field':'f','type':'float'}]},'payload':{'f':"
              + value
              + "}}");
    }

    read(ReadMode.FULL).skipBadRows().run();

    assertThat(rows("TABLE t ORDER BY f")).containsExactly("-Infinity", "1.5");
  }

  @Test
  void aTombstoneThatCompactionRemovedUnreadStopsTheRun() {
    KAFKA.create(topic, 1);
    KAFKA.configure(
        topic,
        Map.of(
            "cleanup.policy",
            "compact",
            "delete.retention.ms",
            "0",
            "segment.ms",
            "1",
            "min.cleanable.dirty.ratio",
            "0.0"));
    send("a", "{'n':1}");
    read(ReadMode.CDC).run();
    // Neither an idle topic nor one with all its offsets is refused, however long the pause.
    read(ReadMode.CDC).run();
    send("b", "{'n':2}");
    read(ReadMode.CDC).run();

    send("a", null);
    Waiting.until(
        () -> {
          // Only a segment that a later record has closed is compacted.
          send("c", "{'n':3}");
          List<String> keys = new ArrayList<>();
          KAFKA.records(topic, record -> keys.add(new String(record.key(), UTF_8)));
          return !keys.contains("a");
        });
    assertThatThrownBy(read(ReadMode.CDC).name("first").into("other")::run)
        .hasMessageContaining("may have removed a delete");
    KAFKA.configure(topic, Map.of("delete.retention.ms", "86400000"));
    assertThatThrownBy(read(ReadMode.CDC)::run)
        .hasMessageContaining("may have removed a delete")
        .hasMessageContaining("delete.retention.ms of 0");
    assertThatThrownBy(read(ReadMode.CDC, "start=2001-01-01").name("late").into("third")::run)
        .hasMessageContaining("may have removed a delete");
    read(ReadMode.CDC).table("t").reset(false);
    read(ReadMode.CDC).run();

    assertThat(rows("SELECT _key FROM t ORDER BY 1")).containsExactly("b", "c");
  }

  @Test
  void aUserWhoMayNotSeeTheSettingsIsStoppedAtAnOffsetWithoutARecord() {
    Supplier<Pipeline> limited =
        () ->
            Pipeline.from(KAFKA.saslAddress())
                .to(target.url())
                .read(ReadMode.CDC)
                .table(topic)
                .into("t")
                .sourceOption("kafka.security.protocol", "SASL_PLAINTEXT")
                .sourceOption("kafka.sasl.mechanism", "PLAIN")
                .sourceOption(
                    "kafka.sasl.jaas.config",
                    "org.apache.kafka.common.security.plain.PlainLoginModule required username=outfall password=\""
                        + KafkaServer.PASSWORD
                        + "\";");
    KAFKA.create(topic, 1);
    KAFKA.grant(topic, AclOperation.READ);
    send("a", "{'n':1}");
    limited.get().run();
    try (KafkaProducer<byte[], byte[]> producer = producer(Map.of("transactional.id", topic))) {
      producer.initTransactions();
      producer.beginTransaction();
      Future<?> unused =
          producer.send(
              new ProducerRecord<>(topic, "b".getBytes(UTF_8), "{\"n\":2}".getBytes(UTF_8)));
      producer.commitTransaction();
    }
    assertThat(KAFKA.read(topic)).hasSize(2);

    assertThatThrownBy(limited.get()::run)
        .hasMessageContaining(
            "at offset 2 of partition 0, and the user may not see the topic's settings");
    KAFKA.grant(topic, AclOperation.DESCRIBE_CONFIGS);
    limited.get().run();

    assertThat(rows("SELECT _key FROM t ORDER BY 1")).containsExactly("a", "b");
  }

  /** Takes the milliseconds since the test began. */
  private void sendAt(long time, int id) {
    byte[] row = ("{\"id\":" + id + "}").getBytes(UTF_8);
    KAFKA.send(List.of(new ProducerRecord<>(topic, 0, began + time, row, row)));
  }

  private void replaceInCheckpoint(String old, String now) {
    HexFormat hex = HexFormat.of();
    VersionedBytes stored =
        Sealed.open(
                hex.parseHex(
                    target.sql("SELECT encode(progress, 'hex') FROM _outfall_checkpoints")))
            .orElseThrow();
    byte[] changed = new String(stored.bytes(), ISO_8859_1).replace(old, now).getBytes(ISO_8859_1);
    target.sql(
        "UPDATE _outfall_checkpoints SET progress = decode('%s', 'hex')"
            .formatted(hex.formatHex(Sealed.of(new VersionedBytes(stored.version(), changed)))));
  }

  private String idOfTopic() throws Exception {
    return KAFKA
        .admin()
        .describeTopics(List.of(topic))
        .allTopicNames()
        .get()
        .get(topic)
        .topicId()
        .toString();
  }

  private static KafkaProducer<byte[], byte[]> producer(Map<String, Object> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.putAll(
        Map.of(
            "bootstrap.servers",
            KAFKA.brokers(),
            "enable.metrics.push",
            "false",
            "retry.backoff.ms",
            "20"));
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }
}
