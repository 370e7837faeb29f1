package dev.outfall.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.sink.Epoch;
import dev.outfall.fixtures.Sample;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  @Test
  void anUploadsNoteHasItsParts() {
    UploadNote note =
        new UploadNote("lake/orders/a.parquet", "upload", "mark", List.of("tag1", "tag2"));
    assertThat(UploadNote.of(Sample.bytes("s3-upload-1"))).isEqualTo(note);
  }

  @Test
  void aStagedFilesNameSaysWhoseItIs() {
    assertThat(
            ClusterFile.of(file("81bb16e8e92d968d-a6929c2cc0fac474-7-0123456789abcdef.stream"))
                .orElseThrow())
        .extracting(ClusterFile::epoch, ClusterFile::checkpointed)
        .containsExactly(ClusterFile.hashed(new Epoch("shop", "line", 7)), true);
    Entry ofRun = file("81bb16e8e92d968d-3--0123456789abcdef.staged");
    assertThat(new Owner(Owner.hash("shop"), 4, "").outlives(ofRun, Instant.EPOCH)).isTrue();
    assertThat(new Owner(Owner.hash("shop"), 3, "").outlives(ofRun, Instant.EPOCH)).isFalse();
  }

  private static Entry file(String name) {
    return new Entry("staging/" + name, 1, Instant.EPOCH, "");
  }
}
