package dev.outfall.storage;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.s3.model.ChecksumMode;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;

/**
 * Some of an object's bytes, all from the version that was listed. S3 drops a connection that a
 * slow sink leaves idle, so one that has brought bytes is followed by a request for the rest.
 */
final class S3Range extends InputStream {
  private final S3Connection s3;
  private final Entry file;
  private final S3Path path;
  private final long end;
  private long position;
  private long requestedAt;
  private @Nullable ResponseInputStream<GetObjectResponse> body;

  S3Range(S3Connection s3, Entry file, long offset, long length) {
    this.s3 = s3;
    this.file = file;
    path = S3Path.of(file.path());
    position = offset;
    end = offset + length;
  }

  @Override
  public int read() {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (length == 0 || position == end) {
      return length == 0 ? 0 : -1;
    }
    try {
      InputStream in = body();
      int count = in.read(target, offset, (int) Math.min(length, end - position));
      if (count < 0) {
        throw new EOFException("the answer was cut short");
      } else if (position + count == end) {
        verify(in);
      }
      position += count;
      return count;
    } catch (IOException | SdkException e) {
      close();
      if (position == requestedAt) {
        throw S3Errors.explain(e, path);
      }
      return read(target, offset, length);
    }
  }

  /** GZIPInputStream looks for another member only where bytes are said to be waiting. */
  @Override
  public int available() {
    return position < end ? 1 : 0;
  }

  @Override
  public void close() {
    ResponseInputStream<GetObjectResponse> open = body;
    body = null;
    if (open != null) {
      if (position < end) {
        open.abort();
      }
      try {
        open.close();
      } catch (IOException | SdkException e) {
        // Nothing more is wanted from it.
      }
    }
  }

  /** The SDK compares a whole object with its stored checksum, if any, when it meets the end. */
  private void verify(InputStream in) throws IOException {
    try {
      if (in.read() >= 0) {
        throw new IOException("the answer is longer than was asked");
      }
    } catch (SdkException e) {
      throw new OutfallException(
              ErrorCode.INTEGRITY, "the bytes of " + path + " do not match its checksum", e)
          .hint("Run again. If it recurs, suspect a proxy or the store.");
    }
  }

  private InputStream body() {
    if (body == null) {
      GetObjectRequest.Builder request =
          GetObjectRequest.builder().bucket(path.bucket()).key(path.key()).ifMatch(file.stamp());
      if (position == 0 && end == file.size()) {
        request.checksumMode(ChecksumMode.ENABLED);
      } else {
        request.range("bytes=" + position + "-" + (end - 1));
      }
      requestedAt = position;
      body = s3.call(path, c -> c.getObject(request.build()));
    }
    return body;
  }
}
