package dev.outfall.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.RedisServer;
import dev.outfall.fixtures.Waiting;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SentinelTest {
  private static final Resource TABLE =
      Resource.of("t", ColumnType.INT64.field("id", false)).withKey(List.of("id"));

  @TempDir Path folder;

  @Test
  void rowsGoToThePrimaryAndNoneThatAFailoverMayHaveLostCountsAsWritten() throws IOException {
    try (RedisServer first = new RedisServer("--repl-diskless-sync-delay", "0");
        RedisServer second =
            new RedisServer(
                "--dir", folder.toString(), "--replicaof", "127.0.0.1", "" + first.port())) {
      Waiting.until(() -> second.cli(0, "INFO").contains("master_link_status:up"));
      try (RedisServer sentinel = watching(first)) {
        String address =
            "redis-sentinel://127.0.0.1:%d,127.0.0.1:%d/main/2"
                .formatted(Programs.freePort(), sentinel.port());
        write(address, () -> {}, 1).run();
        assertThat(first.cli(2, "KEYS", "*")).isEqualTo("t:1");

        Waiting.until(() -> second.cli(2, "KEYS", "*").equals("t:1"));
        // The former primary still acknowledges, though nothing replicates it any more.
        assertThatThrownBy(write(address, () -> failOver(sentinel, second), 2)::run)
            .hasMessageContaining(first.port() + " is no longer a primary");
        write(address, () -> {}, 2).run();

        assertThat(second.cli(2, "KEYS", "*").lines()).containsExactlyInAnyOrder("t:1", "t:2");
      }
    }
  }

  @Test
  void aWrongNameAndAMissingPasswordAreNamed() throws IOException {
    try (RedisServer primary = new RedisServer();
        RedisServer open = watching(primary);
        RedisServer locked = watching(primary, "requirepass \"" + System.getenv("PATH") + '"')) {
      String address = "redis-sentinel://127.0.0.1:" + locked.port() + "/main";

      assertThatThrownBy(
              write("redis-sentinel://127.0.0.1:" + open.port() + "/mian", () -> {}, 1)::run)
          .hasMessageContaining("knows no primary named mian");
      assertThatThrownBy(write(address, () -> {}, 1)::run)
          .hasMessageContaining("sentinel-password-env");
      write(address, () -> {}, 1).sinkOption("sentinel-password-env", "PATH").run();
      assertThat(primary.cli(0, "KEYS", "*")).isEqualTo("t:1");
    }
  }

  private RedisServer watching(RedisServer primary, String... more) throws IOException {
    String monitor = "sentinel monitor main 127.0.0.1 " + primary.port() + " 1";
    return RedisServer.sentinel(
        folder, Stream.concat(Stream.of(monitor), Stream.of(more)).toArray(String[]::new));
  }

  private static void failOver(RedisServer sentinel, RedisServer next) {
    Waiting.until(() -> sentinel.cli(0, "SENTINEL", "REPLICAS", "main").contains("status\nok"));
    sentinel.cli(0, "SENTINEL", "FAILOVER", "main");
    Waiting.until(
        () ->
            sentinel
                .cli(0, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
                .endsWith("\n" + next.port()));
  }

  private static Pipeline write(String address, Runnable onceConnected, long id) {
    Iterable<List<?>> rows =
        () -> {
          onceConnected.run();
          return List.<List<?>>of(List.of(id)).iterator();
        };
    return Pipeline.from(Rows.of(TABLE, rows)).to(address);
  }
}
