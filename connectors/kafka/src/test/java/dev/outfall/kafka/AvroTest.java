package dev.outfall.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.RegistryServer;
import dev.outfall.fixtures.User;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Avro's own reader and writer are at the other end, with a real registry. */
// The registry fails on calls that come at once.
@ResourceLock("registry")
@Execution(ExecutionMode.SAME_THREAD)
class AvroTest extends TopicCase {
  private static final RegistryServer REGISTRY = RegistryServer.shared();
  private static final ObjectMapper JSON = new ObjectMapper();

  @Test
  void logicalAndNestedTypesArriveAndLaterSchemasAreFollowed() throws Exception {
    String fields =
        """
        {'name':'price','type':{'type':'bytes','logicalType':'decimal','precision':9,'scale':2}},
        {'name':'day','type':{'type':'int','logicalType':'date'}},
        {'name':'at','type':{'type':'long','logicalType':'timestamp-millis'}},
        {'name':'size','type':{'type':'enum','name':'Size','symbols':['S','L']}},
        {'name':'tags','type':{'type':'array','items':'string'}},
        {'name':'any','type':['null','long','string']},
        {'name':'next','type':['null',{'type':'record','name':'Link','fields':[{'name':'next','type':['null','Link']}]}]}""";
    String values =
        "'price':'\\u00ff','day':-1,'at':1500,'size':'L','tags':['a'],'any':{'long':7},'next':{'Link':{'next':{'Link':{'next':null}}}}";
    Supplier<Pipeline> reading =
        () -> read(ReadMode.INCREMENTAL, "format=avro", "registry=" + REGISTRY.url());
    KAFKA.create(topic, 1);
    sendAvro("{'name':'id','type':'int'}," + fields, "{'id':1," + values + "}");
    reading.get().run();
    byte[] second =
        sendAvro(
            "{'name':'id','type':'long'},"
                + fields
                + ",{'name':'note','type':['null','string'],'default':null}",
            "{'id':5000000000,'note':{'string':'é'}," + values + "}");
    reading.get().run();

    assertThat(types())
        .isEqualTo(
            "id bigint, price numeric(9,2), day date, at timestamp with time zone, size text, tags text[], any json, next json, note text");
    assertThat(
            rows(
                "SELECT id, price, day, at AT TIME ZONE 'UTC', size, tags, \"any\", next, note FROM t ORDER BY id"))
        .containsExactly(
            "1|-0.01|1969-12-31|1970-01-01 00:00:01.5|L|{a}|7|{\"next\":{\"next\":null}}|",
            "5000000000|-0.01|1969-12-31|1970-01-01 00:00:01.5|L|{a}|7|{\"next\":{\"next\":null}}|é");

    KAFKA.send(
        List.of(
            new ProducerRecord<>(topic, Arrays.copyOf(second, second.length - 1)),
            new ProducerRecord<>(topic, new byte[] {0, 1, 0, 0, 0, 2})));
    reading.get().skipBadRows().run();
    assertThat(warnings)
        .satisfiesExactly(
            warning ->
                assertThat(warning).contains("offset 2 of partition 0 does not fit its schema"),
            warning ->
                assertThat(warning)
                    .contains("schema id 16777216, which the registry does not know"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"avro", "debezium"})
  void changesAreWrittenAsAvroAndReadBackEqual(String format) throws Exception {
    PostgresServer.Database source = PostgresServer.shared().newDatabase();
    source.sql(
        """
        CREATE TABLE t (id int PRIMARY KEY, small smallint, price numeric(9,2), day date, at timestamptz, local timestamp, clock time, u uuid, j json DEFAULT '{}', tags text[], bytes bytea);
        ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t VALUES (1, 2, 0.65, '1970-01-03', '1970-01-01 00:00:01Z', '1969-12-31 23:59:59.999999', '00:00:02', '00000000-0000-0000-0000-000000000001', '[1]', '{a,NULL}', 'x');
        INSERT INTO t (id) VALUES (2), (3)""");
    Supplier<Pipeline> writing =
        () ->
            Pipeline.from(source.as(User.REPLICATOR).url())
                .to(KAFKA.address())
                .read(ReadMode.CDC)
                .sinkOption("format", format)
                .sinkOption("registry", REGISTRY.url())
                .sinkOption("topic-prefix", prefix);
    String written = format.equals("avro") ? topic : prefix + ".public.t";
    writing.get().run();
    source.sql(
        "DELETE FROM t WHERE id = 2; ALTER TABLE t ADD note text; UPDATE t SET note = 'new' WHERE id = 3");
    writing.get().run();
    List<String> decoded = new ArrayList<>();
    KAFKA.records(
        written, record -> decoded.add(decode(record.key()) + " " + decode(record.value())));
    Pipeline.from(KAFKA.address())
        .to(target.url())
        .table(written)
        .into("t")
        .read(ReadMode.CDC)
        .sourceOption("format", format)
        .sourceOption("registry", REGISTRY.url())
        .run();

    assertThat(decoded.get(0))
        .startsWith("{\"id\": 1} ")
        .contains(
            "\"id\": 1, \"small\": 2, \"price\": \"A\", \"day\": 2",
            "\"local\": -1, \"clock\": 2000000",
            "\"tags\": [\"a\", null], \"bytes\": \"x\"");
    assertThat(decoded).contains("{\"id\": 2} null");
    assertThat(target.sql("TABLE t ORDER BY id")).isEqualTo(source.sql("TABLE t ORDER BY id"));
    assertThat(types())
        .contains(
            "small smallint, price numeric(9,2), day date, at timestamp with time zone",
            "u uuid, j json, tags text[]");
    writing.get().reset(true);
  }

  @ParameterizedTest
  @ValueSource(strings = {"avro", "debezium"})
  void mapsAndStructsKeepTheirValuesFromTopicToTopic(String format) throws Exception {
    KAFKA.create(topic, 1);
    sendAvro(
        "{'name':'id','type':'int'},{'name':'m','type':{'type':'map','values':['null',{'type':'record','name':'P','fields':[{'name':'x','type':'double'}]}]}},{'name':'pairs','type':'string'}",
        "{'id':1,'m':{'a':{'P':{'x':1.5}},'b':null},'pairs':'[[7,8]]'}");
    Pipeline copy = read(ReadMode.FULL, "format=avro", "registry=" + REGISTRY.url());
    Pipeline back =
        Pipeline.from(KAFKA.address())
            .to(target.url())
            .table("copy-" + prefix + "*")
            .into("t")
            .read(ReadMode.CDC)
            .sourceOption("format", format);
    if (format.equals("avro")) {
      copy.sinkOption("registry", REGISTRY.url());
      back.sourceOption("registry", REGISTRY.url());
    }
    copy.to(KAFKA.address())
        .key("id")
        .cast("pairs", "map(int32,int32)")
        .sinkOption("format", format)
        .sinkOption("topic-prefix", "copy-" + prefix)
        .run();
    back.run();

    assertThat(rows("SELECT m, pairs FROM t"))
        .containsExactly(
            quoted(
                "{'a':{'x':1.5},'b':null}|"
                    + (format.equals("avro") ? "[{'key':7,'value':8}]" : "{'7':8}")));
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "CDC"})
  void olderRecordsGetTheDefaultsOfNewFields(ReadMode mode) throws Exception {
    String old =
        "{'name':'id','type':'int'},{'name':'p','type':{'type':'record','name':'P','fields':[{'name':'x','type':'int'}%s]}}";
    Supplier<Pipeline> reading =
        () -> read(mode, "format=avro", "registry=" + REGISTRY.url()).key("id");
    KAFKA.create(topic, 1);
    byte[] first = sendAvro(old.formatted(""), "{'id':1,'p':{'x':1}}");
    sendAvro(
        old.formatted(",{'name':'y','type':'int','default':7}")
            + ",{'name':'day','type':{'type':'int','logicalType':'date'},'default':1}"
            + ",{'name':'note','type':['string','null'],'default':'none'}",
        "{'id':2,'p':{'x':2,'y':3},'day':2,'note':null}");
    reading.get().run();
    assertThat(rows("TABLE t ORDER BY id"))
        .containsExactly(
            quoted("1|{'x':1,'y':7}|1970-01-02|none"), quoted("2|{'x':2,'y':3}|1970-01-03|"));

    // A run that sees only a producer of the older schema.
    target.sql("DELETE FROM t WHERE id = 1");
    KAFKA.send(List.of(new ProducerRecord<>(topic, first)));
    reading.get().run();
    assertThat(rows("SELECT note FROM t WHERE id = 1")).containsExactly("none");
  }

  private byte[] sendAvro(String fields, String json) throws IOException {
    Schema schema =
        new Schema.Parser()
            .parse(quoted("{'type':'record','name':'Row','fields':[" + fields + "]}"));
    JsonNode answer =
        JSON.readTree(
            REGISTRY.call(
                "POST",
                "/subjects/" + topic + "-value/versions",
                PlainJson.of(Map.of("schema", schema.toString()))));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bytes.write(ByteBuffer.allocate(5).putInt(1, answer.get("id").asInt()).array());
    Encoder out = EncoderFactory.get().directBinaryEncoder(bytes, null);
    new GenericDatumWriter<>(schema)
        .write(
            new GenericDatumReader<>(schema)
                .read(null, DecoderFactory.get().jsonDecoder(schema, quoted(json))),
            out);
    KAFKA.send(List.of(new ProducerRecord<>(topic, bytes.toByteArray())));
    return bytes.toByteArray();
  }

  private static Object decode(byte[] bytes) {
    try {
      return bytes == null
          ? null
          : new GenericDatumReader<>(
                  new Schema.Parser()
                      .parse(
                          JSON.readTree(
                                  REGISTRY.call(
                                      "GET",
                                      "/schemas/ids/" + ByteBuffer.wrap(bytes).getInt(1),
                                      ""))
                              .get("schema")
                              .asText()))
              .read(null, DecoderFactory.get().binaryDecoder(bytes, 5, bytes.length - 5, null));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
