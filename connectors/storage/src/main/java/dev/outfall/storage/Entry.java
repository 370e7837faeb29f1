package dev.outfall.storage;

import java.time.Instant;

/**
 * A file or folder, as it was when it was listed.
 *
 * @param stamp differs once the file has been written again
 */
public record Entry(String path, long size, Instant modified, String stamp) {
  public boolean isFolder() {
    return path.endsWith("/");
  }

  /** Returns the last step of the path, without a slash. */
  public String name() {
    String bare = isFolder() ? path.substring(0, path.length() - 1) : path;
    return bare.substring(bare.lastIndexOf('/') + 1);
  }
}
