package dev.outfall.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What every storage promises. */
abstract class StorageCase {
  Storage storage;
  String root;

  /** Returns another instance, as another process would have. */
  abstract Storage another();

  @AfterEach
  void closeStorage() {
    storage.close();
  }

  @Test
  void aStagedFileShowsOnlyOnceAnotherProcessPublishesIt() throws IOException {
    // More than two parts of an upload.
    byte[] content = new byte[17 << 20];
    new Random(1).nextBytes(content);
    Staged file = stage("a b/é+%41.bin", content);
    assertThat(storage.find(file.target())).isEmpty();
    assertThat(storage.walk(root).map(Entry::path)).containsExactly(file.staging());

    try (Storage other = another()) {
      assertThat(other.isStaged(file)).isTrue();
      assertThat(other.publish(file)).isTrue();
      assertThat(other.publish(file)).isFalse();
    }

    assertThat(storage.walk(root).map(Entry::path)).containsExactly(file.target());
    Entry found = storage.find(file.target()).orElseThrow();
    assertThat(Arrays.equals(read(found, 0, Long.MAX_VALUE), content)).isTrue();
    assertThat(read(found, 9_000_000, 5))
        .isEqualTo(Arrays.copyOfRange(content, 9_000_000, 9_000_005));
    assertThat(read(found, content.length - 2, 5)).hasSize(2);
  }

  @Test
  void publishingReplacesAFileAndChangesItsStamp() {
    storage.publish(stage("a", new byte[] {1}));
    Entry before = storage.find(root + "a").orElseThrow();
    storage.publish(stage("a", new byte[0]));

    assertThat(storage.get(root + "a").orElseThrow()).isEmpty();
    assertThat(storage.find(root + "a").orElseThrow().stamp()).isNotEqualTo(before.stamp());
  }

  @Test
  void aDiscardedFileCannotBePublished() {
    Staged file = stage("a", new byte[] {1});
    storage.discard(file.staging());
    storage.discard(file.staging());

    assertThat(storage.isStaged(file)).isFalse();
    assertThat(storage.publish(file)).isFalse();
    assertThat(storage.walk(root)).isEmpty();
  }

  @Test
  void ofRivalsForOneNameExactlyOneSucceeds() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(8);
    for (int round = 0; round < 5; round++) {
      String path = root + "log/" + round;
      List<Callable<Integer>> rivals = new ArrayList<>();
      for (int i = 1; i <= 8; i++) {
        int rival = i;
        rivals.add(() -> storage.putIfAbsent(path, new byte[] {(byte) rival}) ? rival : 0);
      }
      List<Integer> winners = new ArrayList<>();
      for (var outcome : pool.invokeAll(rivals)) {
        winners.add(outcome.get());
      }
      assertThat(winners)
          .filteredOn(rival -> rival > 0)
          .containsExactly((int) storage.get(path).orElseThrow()[0]);
    }
    pool.shutdown();
    assertThat(storage.walk(root)).hasSize(5);
  }

  @Test
  void aListingStaysAtOneDepthAndAWalkDoesNot() {
    Stream.of("ab", "ac/d", "b").forEach(name -> storage.putIfAbsent(root + name, new byte[3]));

    assertThat(storage.list(root + "a").map(Entry::path))
        .containsExactlyInAnyOrder(root + "ab", root + "ac/");
    assertThat(storage.walk(root).map(Entry::name)).containsExactlyInAnyOrder("ab", "d", "b");
    assertThat(storage.walk(root).map(Entry::size)).containsOnly(3L);
    assertThat(storage.list(root + "none/")).isEmpty();
    assertThat(storage.get(root + "ab/below")).isEmpty();

    storage.delete(root + "ab");
    storage.delete(root + "ab");
    storage.delete(root + "ac/");
    assertThat(storage.walk(root).map(Entry::name)).containsExactlyInAnyOrder("d", "b");
  }

  Staged stage(String name, byte[] content) {
    Staged file = new Staged(root + "staging/" + java.util.UUID.randomUUID(), root + name);
    try (Upload out = storage.stage(file)) {
      out.write(content, 0, content.length);
      out.finish();
    }
    return file;
  }

  byte[] read(Entry file, long offset, long length) throws IOException {
    try (InputStream in = storage.read(file, offset, length)) {
      return in.readAllBytes();
    }
  }
}
