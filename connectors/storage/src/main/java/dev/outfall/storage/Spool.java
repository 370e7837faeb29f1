package dev.outfall.storage;

import java.io.BufferedInputStream;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;

/** One part of an upload, on disk. In memory, a part for each open file would be too much. */
final class Spool implements AutoCloseable {
  private final ScratchFile file = new ScratchFile();
  private final MessageDigest digest = md5();

  static MessageDigest md5() {
    try {
      return MessageDigest.getInstance("MD5");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  void write(byte[] bytes, int offset, int length) {
    digest.update(bytes, offset, length);
    file.append(bytes, offset, length);
  }

  long size() {
    return file.size();
  }

  /** Returns the Content-MD5 of the bytes as they came in. Call it once. */
  String checksum() {
    return Base64.getEncoder().encodeToString(digest.digest());
  }

  /** Reads the part from its start, as often as a request is tried. */
  InputStream open() {
    return new BufferedInputStream(file.read(0, size()), 64 << 10);
  }

  @Override
  public void close() {
    file.close();
  }
}
