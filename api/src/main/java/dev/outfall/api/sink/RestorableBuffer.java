package dev.outfall.api.sink;

import dev.outfall.api.VersionedBytes;
import java.util.List;

/** An ability: saving a writer's buffer, so that a runner's checkpoint need not wait for it. */
public interface RestorableBuffer {
  VersionedBytes saveBuffer();

  /** Comes after {@code open}. After rescaling, a writer may get any number of buffers. */
  void restoreBuffers(List<VersionedBytes> saved);
}
