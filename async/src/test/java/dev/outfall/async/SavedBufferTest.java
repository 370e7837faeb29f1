package dev.outfall.async;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.VersionedBytes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class SavedBufferTest {
  @Test
  void stateHoldsAllThatIsNotAcknowledgedInOrderAndWaitsForNothing() {
    VersionedBytes saved;
    try (Rig rig = new Rig("maxBatchSize=2")) {
      rig.write("backing off", "done", "ключ😀:flying", "ключ😀:held", "flying", "ready");
      rig.sent.get(0).answer(Status.retry("no"), Status.ACCEPTED);
      rig.writeTo("other", List.of("elsewhere"));
      saved = rig.sink.saveBuffer();
    }
    assertThat(SavedBuffer.read(saved).stream().flatMap(piece -> piece.entries().stream()))
        .extracting(entry -> new String(entry.data(), UTF_8))
        .containsExactly(
            "backing off", "ключ😀:flying", "ключ😀:held", "flying", "ready", "elsewhere");
    try (Rig rig = new Rig()) {
      rig.sink.restoreBuffers(List.of(saved));
      assertThat(rig.sent).extracting(Rig.Sent::target).containsExactly("t", "other");
      rig.sent.get(0).accept();
      assertThat(rig.sent.get(2).texts()).containsExactly("ключ😀:held");
      assertThat(rig.sent.get(2).entries().get(0).key()).isEqualTo("ключ😀");
    }
  }

  @Test
  void severalBuffersAreRestoredWithoutBlockingUnderLowerLimits() {
    List<VersionedBytes> saved = List.of(saved("long one", "b"), saved(), saved("c", "d"));
    try (Rig rig =
        new Rig(
            "maxBatchSize=1",
            "maxBufferedRequests=1",
            "maxInFlightRequests=1",
            "maxBatchSizeInBytes=2",
            "maxRecordSizeInBytes=2")) {
      rig.sink.restoreBuffers(saved);
      rig.onSend = Rig.Sent::accept;
      rig.sent.get(0).accept();
      assertThat(rig.sent)
          .flatExtracting(Rig.Sent::texts)
          .containsExactly("long one", "b", "c", "d");
    }
  }

  @Test
  void aRejectedEntryIsReportedBeforeStateLeavesItOut() {
    try (Rig rig = new Rig("maxBatchSize=2")) {
      rig.write("a", "b", "c");
      rig.sent.get(0).answer(Status.ACCEPTED, Status.rejected("it is invalid"));
      assertThat(SavedBuffer.read(rig.sink.saveBuffer()))
          .singleElement()
          .extracting(piece -> piece.entries().size())
          .isEqualTo(1);
      assertThat(rig.context.rejected).containsExactly("in row 2, it is invalid");
    }
  }

  @Test
  void damagedOrNewerStateIsRefused() {
    byte[] good = saved("k:a", "b").bytes();
    for (int at = 0; at < good.length; at++) {
      byte[] flipped = good.clone();
      flipped[at] ^= 0x41;
      for (byte[] bad : List.of(flipped, Arrays.copyOf(good, at))) {
        assertThatThrownBy(() -> SavedBuffer.read(new VersionedBytes(1, bad)))
            .hasMessageContaining("damaged");
      }
    }
    assertThatThrownBy(() -> SavedBuffer.read(new VersionedBytes(2, good)))
        .hasMessageContaining("newer");
  }

  @Test
  void underRandomFaultsAndRestoresFirstDeliveriesAreCompleteAndInOrderPerKey() {
    for (int seed = 0; seed < 40; seed++) {
      Random random = new Random(seed);
      List<String> written = new ArrayList<>();
      Set<String> delivered = new LinkedHashSet<>();
      List<VersionedBytes> saved = List.of();
      for (int life = 0; life < 4; life++) {
        int most = 1 + random.nextInt(20);
        try (Rig rig =
            new Rig(
                "maxBatchSize=" + most,
                "maxInFlightRequests=" + (1 + random.nextInt(5)),
                "requestTimeoutMS=90",
                "maxTimeInBufferMS=30")) {
          rig.onSend = request -> serveBadly(rig, request, random, delivered);
          rig.sink.restoreBuffers(saved);
          for (int step = 0; step < 10; step++) {
            int first = written.size();
            String table = "t" + random.nextInt(2);
            random
                .ints(random.nextInt(30), 0, 8)
                .forEach(key -> written.add(table + key + ":" + written.size()));
            rig.writeTo(table, written.subList(first, written.size()));
            rig.context.advance(random.nextInt(50));
          }
          rig.context.advance(life == 3 ? 1_000_000 : 0);
          saved = List.of(rig.sink.saveBuffer());
          assertThat(rig.sent).allMatch(request -> request.entries().size() <= most);
        }
      }
      assertThat(byKey(delivered)).as("seed " + seed).isEqualTo(byKey(written));
      assertThat(SavedBuffer.read(saved.get(0))).isEmpty();
    }
  }

  /** Applies entries late and in any order, and may answer after the request has timed out. */
  private static void serveBadly(Rig rig, Rig.Sent request, Random random, Set<String> delivered) {
    List<Status> kinds = List.of(Status.retry("no"), Status.throttled("busy"), Status.ACCEPTED);
    Status[] each =
        random
            .ints(request.entries().size(), 0, 6)
            .mapToObj(lot -> kinds.get(Math.min(lot, 2)))
            .toArray(Status[]::new);
    var unused =
        rig.context.schedule(
            Duration.ofMillis(random.nextInt(100)),
            () -> {
              for (int i = each.length - 1; i >= 0; i--) {
                if (each[i].equals(Status.ACCEPTED)) {
                  delivered.add(request.texts().get(i));
                }
              }
              request.answer(each);
            });
  }

  private static Map<String, List<String>> byKey(Collection<String> rows) {
    return rows.stream().collect(Collectors.groupingBy(row -> row.substring(0, row.indexOf(':'))));
  }

  private static VersionedBytes saved(String... rows) {
    try (Rig rig = new Rig()) {
      rig.write(rows);
      return rig.sink.saveBuffer();
    }
  }
}
