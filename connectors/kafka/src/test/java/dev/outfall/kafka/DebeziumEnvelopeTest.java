package dev.outfall.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.User;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the real connectors of {@link RealDebeziumTest} do not send on demand. */
class DebeziumEnvelopeTest extends TopicCase {
  private static final String UNSENT = "__debezium_unavailable_value";

  private int time;

  @Test
  void aTruncateAndAChangeOfKeyTakeTheirTurnAmongPartitions() {
    KAFKA.create(topic, 3);
    change(2, 1, "r", null, "{'id':1,'v':'gone'}");
    change(1, null, "t", null, null);
    change(2, 2, "c", null, "{'id':2,'v':'large'}");
    read(ReadMode.CDC, "format=debezium").run();
    change(2, 2, "u", null, "{'id':2,'v':'" + UNSENT + "'}");
    change(2, 2, "d", "{'id':2,'v':''}", null, "__debezium.newkey");
    KAFKA.send(topic, 2, "{\"id\":2}", null);
    change(0, 3, "c", null, "{'id':3,'v':'" + UNSENT + "'}", "__debezium.oldkey");
    read(ReadMode.CDC, "format=debezium").run();

    assertThat(rows("TABLE t")).containsExactly("3|large");
    time = 0;
    change(1, null, "t", null, null);
    assertThatThrownBy(read(ReadMode.CDC, "format=debezium")::run)
        .hasMessageContaining("too late to take its turn with a truncate");
  }

  @Test
  void aHistoryHasEachDeleteOnceAndNoPlaceholder() {
    Supplier<Pipeline> history =
        () -> read(ReadMode.CDC, "format=debezium").write(WriteMode.APPEND);
    KAFKA.create(topic, 1);
    change(0, 1, "r", null, "{'id':1,'v':'a'}");
    change(0, 1, "u", null, "{'id':1,'v':'" + UNSENT + "'}");
    change(0, 1, "d", "{'id':1,'v':null}", null);
    history.get().run();
    send("{'id':1}", null);
    // As compaction leaves it.
    send("{'id':5}", null);
    change(0, null, "t", null, null);
    history.get().run();

    assertThat(rows("SELECT _op, id, v, _unchanged FROM t ORDER BY _position"))
        .containsExactly(
            "snapshot|1|a|", "update|1||[\"v\"]", "delete|1||", "delete|5||", "truncate|||");
  }

  @Test
  void aMadeUpValueDoesNotFilterADeleteOutOfAHistory() {
    KAFKA.create(topic, 1);
    change(0, 1, "c", null, "{'id':1,'v':'kept'}");
    change(0, 1, "d", "{'id':1,'v':''}", null);
    change(0, 2, "c", null, "{'id':2,'v':'kept'}");
    change(0, 2, "d", "{'id':2,'v':'its default'}", null);
    read(ReadMode.CDC, "format=debezium").write(WriteMode.APPEND).where("v = 'kept'").run();

    assertThat(rows("SELECT _op, id, v FROM t ORDER BY _position"))
        .containsExactly("insert|1|kept", "delete|1|", "insert|2|kept", "delete|2|");
  }

  @Test
  void repeatedChangesLeaveTheSameRowsAndAPlaceholderIsNeverStored() {
    KAFKA.create(topic, 1);
    for (int i = 0; i < 5; i++) {
      change(0, 1, "c", null, "{'id':1,'v':'a'}");
    }
    read(ReadMode.CDC, "format=debezium").run();
    change(0, 2, "c", null, "{'id':2,'v':'" + UNSENT + "'}");

    assertThatThrownBy(read(ReadMode.CDC, "format=debezium")::run)
        .hasMessageContaining("offset 5 of partition 0, column \"v\" was not sent");
    assertThat(read(ReadMode.CDC, "format=debezium").status().tables().get(0).rowsBehind())
        .hasValue(1);
    assertThatThrownBy(read(ReadMode.CDC, "format=debezium").key("v")::run)
        .hasMessageContaining("only the record's key");
    assertThatThrownBy(read(ReadMode.CDC).name("plain").into("plain")::run)
        .hasMessageContaining("format=debezium");
    assertThat(rows("TABLE t")).containsExactly("1|a");
  }

  @Test
  void aPlaceholderInAnUnwrappedRecordKeepsTheStoredValue() {
    KAFKA.create(topic, 1);
    send("{'id':1}", "{'id':1,'n':1,'v':'large'}");
    read(ReadMode.CDC).run();
    send("{'id':1}", "{'id':1,'n':2,'v':'" + UNSENT + "'}");
    read(ReadMode.CDC).run();

    assertThat(rows("TABLE t")).containsExactly("1|2|large");
  }

  @Test
  void aMaskedColumnThatIsRenamedStopsTheRun() {
    KAFKA.create(topic, 1);
    change(0, 1, "c", null, "{'id':1,'email':'a@example.org'}");
    change(0, 2, "c", null, "{'id':2,'mail':'b@example.org'}");

    assertThatThrownBy(
            read(ReadMode.CDC, "format=debezium", "fill.t.mail=null")
                    .mask("email")
                    .maskKey("a secret that is long enough for this")
                ::run)
        .hasMessageContaining("masked column \"email\" is gone");
  }

  @Test
  void oldRowsAreMaskedAndReachOnlyTheTopic() {
    PostgresServer.Database source = PostgresServer.shared().newDatabase();
    source.sql(
        "CREATE TABLE t (id int PRIMARY KEY, email text, n int); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'a@example.org', 1), (2, 'b@example.org', 1)");
    Supplier<Pipeline> both =
        () ->
            Pipeline.from(source.as(User.REPLICATOR).url())
                .to(target.url())
                .alsoTo(KAFKA.address())
                .read(ReadMode.CDC)
                .sinkOption("format", "debezium")
                .sinkOption("schemas", "false")
                .sinkOption("topic-prefix", prefix)
                .mask("email=null")
                .maskKey("a secret that is long enough for this")
                .where("n < 9");
    both.get().run();
    source.sql(
        "UPDATE t SET n = 2 WHERE id = 1; UPDATE t SET n = 3 WHERE id = 1; UPDATE t SET n = 9 WHERE id = 2");

    assertThat(both.get().run().tables().get(0).rowsWritten()).isEqualTo(3);
    assertThat(rows("TABLE t")).containsExactly("1||3");
    assertThat(KAFKA.read(prefix + ".public.t").subList(2, 6))
        .map(
            record ->
                String.valueOf(record.value()).replaceFirst(",\"source\".*", "").replace("\"", ""))
        .containsExactly(
            "{before:{id:1,email:null,n:1},after:{id:1,email:null,n:2}",
            "{before:{id:1,email:null,n:2},after:{id:1,email:null,n:3}",
            "{before:{id:2,email:null,n:null},after:null",
            "null");
    both.get().reset(true);
  }

  @Test
  void anUnsentValueStaysInATableBesideATopicThatGetsOldRows() {
    Supplier<Pipeline> both =
        () ->
            read(ReadMode.CDC, "format=debezium")
                .table("t")
                .alsoTo(KAFKA.address())
                .sinkOption("format", "debezium")
                .sinkOption("topic-prefix", "copy-" + prefix);
    KAFKA.create(topic, 1);
    change(0, 1, "c", null, "{'id':1,'n':1,'v':'large'}");
    both.get().run();
    change(0, 1, "u", "{'id':1,'n':1,'v':'" + UNSENT + "'}", "{'id':1,'n':2,'v':'" + UNSENT + "'}");
    both.get().run();

    assertThat(rows("TABLE t")).containsExactly("1|2|large");
    assertThat(KAFKA.read("copy-" + prefix + ".t").get(1).value())
        .contains(quoted("'after':{'id':1,'n':2,'v':'" + UNSENT + "'}"));
  }

  @Test
  void aValueThatDebeziumWouldTurnIntoNullIsRefusedAndItsAdviceWorks() {
    PostgresServer.Database source = PostgresServer.shared().newDatabase();
    source.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric(5,2), cash money, span interval); INSERT INTO t VALUES (1, 'NaN', 1.5, '1 mon')");
    Supplier<Pipeline> copy =
        () ->
            Pipeline.from(source.url())
                .to(KAFKA.address())
                .sinkOption("format", "debezium")
                .sinkOption("topic-prefix", prefix);

    assertThatThrownBy(copy.get()::run)
        .hasMessageContaining("holds NaN")
        .hasMessageContaining("--cast n=text");
    copy.get()
        .cast("n", "text")
        .cast("span", "text")
        .mask("cash")
        .maskKey("a secret that is long enough for this")
        .run();
    assertThat(KAFKA.read(prefix + ".public.t").get(0).value())
        .contains(quoted("'n':'NaN'"), quoted("'span':'P1M'"));
  }

  @Test
  void aNewColumnsDefaultFillsTheEarlierRowsAlsoOfARecordThatComesAgain() {
    KAFKA.create(topic, 1);
    insert(1, "", "");
    insert(2, "", "");
    assertThat(read(ReadMode.CDC, "format=debezium").run().tables())
        .noneMatch(Report.Table::copied);
    insert(
        3,
        ",{'field':'day','type':'int32','name':'io.debezium.time.Date','default':2},{'field':'note','type':'string','optional':true}",
        ",'day':3,'note':'a'");
    insert(2, "", "");

    assertThatThrownBy(read(ReadMode.CDC, "format=debezium").name("routed").into("q{id}")::run)
        .hasMessageContaining("fill.t.day=null");
    // The table r2 is made and gains the columns within one commit.
    read(ReadMode.CDC, "format=debezium", "fill.t.day=null")
        .name("whole")
        .into("r{id}")
        .flushInterval(Duration.ofHours(1))
        .run();
    assertThat(rows("TABLE r2")).containsExactly("2||");
    read(ReadMode.CDC, "format=debezium").run();
    assertThat(rows("TABLE t ORDER BY id"))
        .containsExactly("1|1970-01-03|", "2|1970-01-03|", "3|1970-01-04|a");
  }

  @Test
  void aRestartStillFillsARecordThatComesAgainButNotOneFromAfterTheColumnsDrop() {
    KAFKA.create(topic, 1);
    insert(1, "", "");
    insert(
        2,
        ",{'field':'day','type':'int32','name':'io.debezium.time.Date','default':2},{'field':'at','type':'int64','name':'io.debezium.time.MicroTimestamp','default':1},{'field':'n','type':'int32','default':5},{'field':'s','type':'string','default':'12'},{'field':'b','type':'boolean','default':true},{'field':'d','type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'},'default':'fQ=='}",
        ",'day':3,'at':2,'n':6,'s':'x','b':false,'d':'AQ=='");
    read(ReadMode.CDC, "format=debezium").run();
    insert(1, "", "");
    insert(3, "", "");

    read(ReadMode.CDC, "format=debezium").run();

    assertThat(rows("SELECT * FROM t WHERE id <> 2 ORDER BY id"))
        .containsExactly("1|1970-01-03|1970-01-01 00:00:00.000001|5|12|t|1.25", "3||||||");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ",'default':0", ",'default':5,'optional':true"})
  void aNewColumnWhoseSchemaDoesNotTellTheEarlierRowsStopsTheRun(String declared) {
    KAFKA.create(topic, 1);
    insert(1, "", "");
    insert(2, ",{'field':'n','type':'int32'" + declared + "}", ",'n':9");

    assertThatThrownBy(read(ReadMode.CDC, "format=debezium")::run)
        .hasMessageContaining("fill.t.n=VALUE");
    assertThatThrownBy(read(ReadMode.CDC, "format=debezium", "fill.t.n=x")::run)
        .hasMessageContaining("cannot hold");
    read(ReadMode.CDC, "format=debezium", "fill.t.n=7").run();
    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1|7", "2|9");
  }

  @Test
  void theOptionFillTakesADate() {
    KAFKA.create(topic, 1);
    insert(1, "", "");
    insert(2, ",{'field':'day','type':'int32','name':'io.debezium.time.Date'}", ",'day':1");

    read(ReadMode.CDC, "format=debezium", "fill.t.day=2026-03-01").run();

    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1|2026-03-01", "2|1970-01-02");
  }

  @Test
  void withoutSchemasEachNewColumnNeedsItsValue() {
    KAFKA.create(topic, 1);
    change(0, 1, "c", null, "{'id':1}");
    change(0, 2, "c", null, "{'id':2,'v':'b'}");
    assertThatThrownBy(read(ReadMode.CDC, "format=debezium")::run)
        .hasMessageContaining("fill.t.v=VALUE");
    read(ReadMode.CDC, "format=debezium", "fill.t.v=a").run();

    change(0, 3, "c", null, "{'id':3,'v':'c','n':null}");
    assertThatThrownBy(read(ReadMode.CDC, "format=debezium")::run)
        .hasMessageContaining("fill.t.n=VALUE");
    read(ReadMode.CDC, "format=debezium", "fill.t.n=5").run();
    assertThat(rows("TABLE t ORDER BY id")).containsExactly("1|a|5", "2|b|5", "3|c|");
  }

  /** Sends a row whose time is its id, and takes its fields and values beside the key. */
  private void insert(int id, String fields, String values) {
    send(
        "{'id':" + id + "}",
        "{'schema':{'type':'struct','fields':[{'field':'op','type':'string'},{'field':'source','type':'struct','fields':[{'field':'ts_ms','type':'int64'}]},{'field':'after','type':'struct','fields':[{'field':'id','type':'int64'}%s]}]},'payload':{'op':'c','source':{'ts_ms':%d},'after':{'id':%d%s}}}"
            .formatted(fields, id, id, values));
  }

  private void change(
      int partition, Integer id, String operation, String before, String after, String... headers) {
    String value =
        quoted(
            "{'before':%s,'after':%s,'source':{},'op':'%s','ts_ms':%d}"
                .formatted(before, after, operation, ++time));
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(
            topic,
            partition,
            1_000L,
            id == null ? null : ("{\"id\":" + id + "}").getBytes(UTF_8),
            value.getBytes(UTF_8));
    Stream.of(headers).forEach(name -> record.headers().add(name, new byte[0]));
    KAFKA.send(List.of(record));
  }
}
