package dev.outfall.storage;

import dev.outfall.api.OutfallException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.model.UploadPartRequest;

/** A multipart upload, whose parts are sent while the next ones are written. */
final class S3Upload extends Upload {
  private static final long FIRST_PART_BYTES = 8 << 20;
  // S3 takes 10,000 parts. Doubling them this often reaches its largest object.
  private static final int PARTS_OF_ONE_SIZE = 1_000;

  private final S3Connection s3;
  private final S3Path target;
  private final Semaphore inFlight;
  private final Consumer<UploadNote> keep;
  private final Queue<Future<String>> sending = new ArrayDeque<>();
  private final List<String> sent = new ArrayList<>();
  private @Nullable UploadNote note;
  private @Nullable Spool spool;
  private boolean noted;

  S3Upload(S3Connection s3, S3Path target, Semaphore inFlight, Consumer<UploadNote> keep) {
    this.s3 = s3;
    this.target = target;
    this.inFlight = inFlight;
    this.keep = keep;
  }

  static void abort(S3Connection s3, S3Path at, String id) {
    s3.callIfPresent(
        at, c -> c.abortMultipartUpload(r -> r.bucket(at.bucket()).key(at.key()).uploadId(id)));
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    for (int at = offset, end = offset + length; at < end; ) {
      long limit = FIRST_PART_BYTES << (parts() / PARTS_OF_ONE_SIZE);
      int count = (int) Math.min(end - at, limit - spool().size());
      spool().write(bytes, at, count);
      at += count;
      if (spool().size() == limit) {
        if (!noted) {
          // Without the note, nobody would find these parts after a crash.
          keep(begin());
        }
        send();
      }
    }
  }

  @Override
  public void finish() {
    if (spool != null || parts() == 0) {
      send();
    }
    while (!sending.isEmpty()) {
      sent.add(S3Connection.await(sending.remove()));
    }
    keep(begin().finishedWith(sent));
  }

  @Override
  public void close() {
    if (spool != null) {
      spool.close();
    }
    try {
      // A part that arrived after the upload was aborted would stay in the bucket.
      while (!sending.isEmpty()) {
        S3Connection.await(sending.remove());
      }
      if (note != null && !noted) {
        abort(s3, target, note.id());
      }
    } catch (OutfallException e) {
      // The failure that ended the upload is the one to report.
    }
  }

  private void keep(UploadNote current) {
    keep.accept(current);
    noted = true;
  }

  private int parts() {
    return sent.size() + sending.size();
  }

  private Spool spool() {
    if (spool == null) {
      spool = new Spool();
    }
    return spool;
  }

  private UploadNote begin() {
    if (note == null) {
      String mark = UUID.randomUUID().toString();
      String id =
          s3.call(
              target,
              c ->
                  c.createMultipartUpload(
                          r ->
                              r.bucket(target.bucket())
                                  .key(target.key())
                                  .metadata(Map.of("outfall-upload", mark)))
                      .uploadId());
      note = new UploadNote(target.key(), id, mark, List.of());
    }
    return note;
  }

  private void send() {
    while (!sending.isEmpty() && sending.element().isDone()) {
      sent.add(S3Connection.await(sending.remove()));
    }
    Spool part = spool();
    UploadPartRequest request =
        UploadPartRequest.builder()
            .bucket(target.bucket())
            .key(target.key())
            .uploadId(begin().id())
            .partNumber(parts() + 1)
            .contentMD5(part.checksum())
            .build();
    try {
      inFlight.acquire();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw OutfallException.stopped(e);
    }
    spool = null;
    RequestBody body =
        RequestBody.fromContentProvider(part::open, part.size(), "application/octet-stream");
    sending.add(
        s3.start(
            target,
            c -> {
              try (part) {
                return c.uploadPart(request, body).eTag();
              } finally {
                inFlight.release();
              }
            }));
  }
}
