package dev.outfall.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.fixtures.FaultyProxy;
import dev.outfall.fixtures.S3Server;
import java.io.IOException;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class S3Test extends StorageCase {
  private final S3Server.Bucket bucket = S3Server.shared().newBucket();

  @BeforeEach
  void open() {
    storage = another();
    root = bucket.url() + "under/";
  }

  @Override
  Storage another() {
    return at(bucket.server().endpoint());
  }

  @Test
  void aListingGoesOnPastItsFirstPage() {
    IntStream.range(0, 1_010).parallel().forEach(i -> bucket.put("under/" + i, new byte[0]));

    assertThat(storage.list(root).map(Entry::name).distinct()).hasSize(1_010);
  }

  @Test
  void anUploadThatWasCutOffIsFoundAndAborted() {
    Staged file = new Staged(root + "note", root + "a");
    try (Upload out = storage.stage(file)) {
      out.write(new byte[9 << 20], 0, 9 << 20);
    }
    assertThat(bucket.openUploads()).containsExactly("under/a");
    assertThat(storage.publish(file)).isFalse();

    storage.list(root).forEach(left -> storage.discard(left.path()));

    assertThat(bucket.openUploads()).isEmpty();
    assertThat(bucket.keys("")).isEmpty();
  }

  @Test
  void anObjectThatChangesBetweenReadsIsRefused() {
    bucket.put("under/a", new byte[] {1, 2});
    Entry listed = storage.list(root).findFirst().orElseThrow();
    bucket.put("under/a", new byte[] {3, 4});

    assertThatThrownBy(() -> read(listed, 1, 1))
        .hasMessageContaining("changed while it was being read");
  }

  @Test
  void bytesThatChangeOnTheWayUpAreNotStored() throws IOException {
    try (FaultyProxy proxy = new FaultyProxy(bucket.server().port());
        Storage far = at(proxy.endpoint());
        Upload out = far.stage(new Staged(root + "note", root + "a"))) {
      proxy.alterRequests("payload", "paylaod");
      out.write("the payload".getBytes(UTF_8));

      assertThatThrownBy(out::finish).hasFieldOrPropertyWithValue("code", ErrorCode.INTEGRITY);
    }
    assertThat(bucket.keys("")).isEmpty();
    assertThat(bucket.openUploads()).isEmpty();
  }

  @Test
  void bytesThatChangeOnTheWayDownAreRefused() throws IOException {
    bucket.put("under/a", "the payload".getBytes(UTF_8));
    try (FaultyProxy proxy = new FaultyProxy(bucket.server().port());
        Storage far = at(proxy.endpoint())) {
      proxy.alterAnswers("payload", "paylaod");

      assertThatThrownBy(() -> far.read(far.find(root + "a").orElseThrow()).readAllBytes())
          .hasFieldOrPropertyWithValue("code", ErrorCode.INTEGRITY);
    }
  }

  @Test
  void aReadThatIsCutOffGoesOnWhereItWas() throws IOException {
    byte[] content = new byte[1 << 20];
    new Random(2).nextBytes(content);
    bucket.put("under/a", content);
    try (FaultyProxy proxy = new FaultyProxy(bucket.server().port());
        Storage far = at(proxy.endpoint())) {
      proxy.cutAnswersAfter(300_000);

      assertThat(far.read(far.find(root + "a").orElseThrow()).readAllBytes()).isEqualTo(content);
    }
  }

  @Test
  void aPublicationWhoseAnswerIsLostStillCounts() throws IOException {
    Staged file = stage("a", new byte[] {7});
    try (FaultyProxy proxy = new FaultyProxy(bucket.server().port());
        Storage far = at(proxy.endpoint())) {
      proxy.loseAnswerOnce("CompleteMultipartUploadResult");

      assertThat(far.publish(file)).isTrue();
      assertThat(proxy.lostAnswers()).isOne();
    }
    assertThat(bucket.keys("")).containsExactly("under/a");
  }

  @Test
  void aMissingBucketAndAServerThatIsDownAreToldApart() throws IOException {
    assertThatThrownBy(() -> storage.get("s3://missing/a"))
        .hasMessageContaining("the bucket missing does not exist");
    try (FaultyProxy proxy = new FaultyProxy(bucket.server().port());
        Storage far = at(proxy.endpoint())) {
      proxy.cutAnswersAfter(0);

      assertThatThrownBy(() -> far.get(root + "a"))
          .hasFieldOrPropertyWithValue("code", ErrorCode.UNAVAILABLE);
    }
  }

  @Test
  void credentialsInTheEndpointAreRefusedWithoutBeingShown() {
    assertThatThrownBy(() -> at(bucket.server().endpoint().replace("//", "//me:sesame@")))
        .hasMessageContaining("takes no credentials")
        .hasMessageNotContaining("sesame");
  }

  private Storage at(String endpoint) {
    return Storage.of(
        new Address(bucket.url()), Options.of(Storage.OPTIONS, Map.of("endpoint", endpoint)));
  }
}
