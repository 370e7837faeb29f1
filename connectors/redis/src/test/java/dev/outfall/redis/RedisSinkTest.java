package dev.outfall.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Report;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.FaultyProxy;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.RedisServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RedisSinkTest {
  private static final RedisServer SERVER = RedisServer.shared("east");

  @Test
  void keysOfDifferentRowsAndTablesNeverMeet() {
    pairs("t", List.of("a:b", "c"), List.of("a", "b:c"), List.of("a%3Ab", "c"))
        .to(SERVER.address(1))
        .run();
    pairs("t:a", List.of("b", "c")).to(SERVER.address(1)).run();

    assertThat(SERVER.cli(1, "KEYS", "*").lines())
        .containsExactlyInAnyOrder("t:a%3Ab:c", "t:a:b%3Ac", "t:a%253Ab:c", "t%3Aa:b:c");
  }

  @Test
  void aTruncateRemovesTheHashesOfItsOwnTableAlone() {
    SERVER.cli(2, "EVAL", "for i = 1, 12000 do redis.call('HSET', 't*:' .. i, 'a', 1) end", "0");
    SERVER.cli(2, "HSET", "two:1", "a", "1");
    SERVER.cli(2, "SET", "t*:counter", "1");
    Resource table = Resource.of("t*", ColumnType.INT64.field("id", true));
    WritePolicy merge = WritePolicy.of(WriteMode.MERGE, List.of("id"));
    RedisFactory factory = new RedisFactory();

    try (ManualContext context = new ManualContext(SinkContext.Role.BOTH);
        Sink sink =
            factory.create(
                new Address(SERVER.address(2)), Options.of(factory.options(), Map.of()))) {
      sink.open(context);
      sink.ensureSchema(table, merge);
      Batch batch =
          context.batch(table, List.of(List.of(0L)), Changes.of(List.of(Operation.TRUNCATE)));
      sink.apply(batch, merge);
      batch.release();
    }

    assertThat(SERVER.cli(2, "KEYS", "*").lines()).containsExactlyInAnyOrder("two:1", "t*:counter");
  }

  @Test
  void aKeyOfAnotherTypeIsABadRowAndStays() {
    SERVER.cli(3, "SET", "t:a:b", "mine");

    Report report =
        pairs("t", List.of("a", "b"), List.of("c", "d")).to(SERVER.address(3)).skipBadRows().run();

    assertThat(report.rowsRejected()).isEqualTo(1);
    assertThat(SERVER.cli(3, "GET", "t:a:b")).isEqualTo("mine");
    assertThat(SERVER.cli(3, "HGET", "t:c:d", "y")).isEqualTo("d");
  }

  @Test
  void aPipelineWhoseAnswerIsLostGoesAgain() throws IOException {
    try (FaultyProxy proxy = new FaultyProxy(SERVER.port())) {
      proxy.cutAtRequestOnce("HSET", true);

      Report report =
          pairs("t", List.of("a", "b")).to(proxy.endpoint().replace("http", "redis") + "/4").run();

      assertThat(report.counters()).containsEntry("records_retried", 1L);
      assertThat(SERVER.cli(4, "HGETALL", "t:a:b")).isEqualTo("x\na\ny\nb");
    }
  }

  @Test
  void aLoginIsCheckedAndItsPasswordNeverShown() {
    SERVER.cli(0, "ACL", "SETUSER", "loader", "on", ">p@ss+word", "~*", "+@all");

    pairs("t", List.of("a", "b"))
        .to(SERVER.address(5).replace("//", "//loader:p%40ss+word@"))
        .run();

    assertThat(SERVER.cli(5, "DBSIZE")).isEqualTo("1");
    assertThatThrownBy(pairs("t").to(SERVER.address(5).replace("//", "//loader:hunter2@"))::run)
        .hasMessageContaining("refused the login (WRONGPASS)")
        .hasMessageNotContaining("hunter2");
    assertThatThrownBy(
            () -> pairs("t").to(SERVER.address(5).replace("//", "//me:hunter2@") + "th").run())
        .hasMessageContaining("not of the form")
        .hasMessageNotContaining("hunter2");
    assertThatThrownBy(pairs("t").to("redis://127.0.0.1:" + Programs.freePort())::run)
        .hasMessageContaining("there is no answer from");
  }

  @Test
  void tlsChecksTheIssuerAndTheHostName(@TempDir Path folder) throws Exception {
    SelfSigned certificate = new SelfSigned(folder);
    int port = Programs.freePort();
    SSLContext usual = SSLContext.getDefault();

    try (RedisServer server = new RedisServer(certificate.servedAt(port))) {
      assertThatThrownBy(pairs("t").to("rediss://127.0.0.1:" + port)::run)
          .hasMessageContaining("certificate is not accepted");
      SSLContext.setDefault(certificate.trusted());
      assertThatThrownBy(pairs("t").to("rediss://localhost:" + port)::run)
          .hasMessageContaining("certificate is not accepted");
      pairs("t", List.of("a", "b")).to("rediss://127.0.0.1:" + port).run();
      assertThat(server.cli(0, "KEYS", "*")).isEqualTo("t:a:b");
    } finally {
      SSLContext.setDefault(usual);
    }
  }

  private static Pipeline pairs(String table, List<?>... rows) {
    return Pipeline.from(
        Rows.of(
            Resource.of(table, ColumnType.TEXT.field("x", false), ColumnType.TEXT.field("y", false))
                .withKey(List.of("x", "y")),
            List.of(rows)));
  }
}
