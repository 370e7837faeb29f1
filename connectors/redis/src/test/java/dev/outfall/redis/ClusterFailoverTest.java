package dev.outfall.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Report;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.RedisServer;
import dev.outfall.fixtures.Waiting;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A primary and its replica, which speak TLS and change places. */
class ClusterFailoverTest {
  private static final Resource TABLE =
      Resource.of("t", ColumnType.INT64.field("id", false)).withKey(List.of("id"));

  private static SelfSigned certificate;
  private static Node primary;
  private static Node replica;

  private SSLContext usual;

  private record Node(RedisServer server, int tls, int bus) {
    static Node start(Path folder) {
      int tls = Programs.freePort();
      int bus = Programs.freePort();
      String settings =
          "--databases 1 --cluster-enabled yes --tls-cluster yes --tls-replication yes --repl-diskless-sync-delay 0 --dbfilename %d.rdb --cluster-config-file %1$d.conf --cluster-port %1$d --dir";
      String[] more =
          Stream.concat(Stream.of(settings.formatted(bus).split(" ")), Stream.of(folder.toString()))
              .toArray(String[]::new);
      return new Node(new RedisServer(certificate.servedAt(tls, more)), tls, bus);
    }

    String cli(String command) {
      return server.cli(0, command.split(" "));
    }

    void await(String command, String text) {
      Waiting.until(() -> cli(command).contains(text));
    }
  }

  @BeforeAll
  static void startTheCluster(@TempDir Path folder) {
    certificate = new SelfSigned(folder);
    primary = Node.start(folder);
    replica = Node.start(folder);
    primary.cli("CLUSTER ADDSLOTSRANGE 0 16383");
    replica.cli("CLUSTER MEET 127.0.0.1 " + primary.tls + " " + primary.bus);
    String id = primary.cli("CLUSTER MYID");
    replica.await("CLUSTER NODES", id);
    replica.cli("CLUSTER REPLICATE " + id);
    primary.await("CLUSTER NODES", "slave");
    primary.await("CLUSTER INFO", "cluster_state:ok");
  }

  @AfterAll
  static void stopTheCluster() {
    primary.server.close();
    replica.server.close();
  }

  @BeforeEach
  void trustAndEmptyIt() throws Exception {
    usual = SSLContext.getDefault();
    SSLContext.setDefault(certificate.trusted());
    primary.cli("FLUSHALL");
    replica.await("INFO", "master_link_status:up");
  }

  @AfterEach
  void distrustIt() {
    SSLContext.setDefault(usual);
  }

  @Test
  void aCertificateThatIsNotTrustedIsRefused() {
    SSLContext.setDefault(usual);

    assertThatThrownBy(write(List.of(List.of(1L)))::run)
        .hasMessageContaining("certificate is not accepted");
    assertThat(primary.cli("DBSIZE")).isEqualTo("0");
  }

  @Test
  void aRowThatComesAfterAFailoverGoesToTheNewPrimary() {
    Report report =
        write(
                () -> {
                  failOver();
                  return List.<List<?>>of(List.of(1L)).iterator();
                })
            .run();

    assertThat(report.counters()).containsKey("records_retried");
    assertThat(primary.cli("KEYS *")).isEqualTo("t:1");
  }

  @Test
  void noRowThatAFormerPrimaryTookCountsAsWritten() {
    int former = primary.tls;
    Iterable<List<?>> thenFailOver =
        () ->
            Stream.of(1L, 2L)
                .<List<?>>map(
                    id -> {
                      if (id == 2) {
                        primary.await("KEYS *", "t:1");
                        failOver();
                      }
                      return List.of(id);
                    })
                .iterator();

    assertThatThrownBy(write(thenFailOver).batchRows(1)::run)
        .hasMessageContaining(former + " is no longer a primary");

    write(List.of(List.of(1L), List.of(2L))).run();
    assertThat(primary.cli("KEYS *").lines()).containsExactlyInAnyOrder("t:1", "t:2");
  }

  private static void failOver() {
    Node former = primary;
    replica.cli("CLUSTER FAILOVER TAKEOVER");
    former.await("ROLE", "slave");
    primary = replica;
    replica = former;
    primary.await("CLUSTER INFO", "cluster_state:ok");
  }

  private static Pipeline write(Iterable<List<?>> rows) {
    return Pipeline.from(Rows.of(TABLE, rows)).to("rediss-cluster://127.0.0.1:" + replica.tls);
  }
}
