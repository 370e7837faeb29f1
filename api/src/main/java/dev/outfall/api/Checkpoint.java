package dev.outfall.api;

import java.io.Serializable;
import java.util.Map;

/** The source's position in each resource after an epoch. Only the source reads a position. */
public record Checkpoint(Map<TableName, VersionedBytes> positions) implements Serializable {
  /** The checkpoint before anything has been read. */
  public static final Checkpoint START = new Checkpoint(Map.of());

  public Checkpoint {
    positions = Map.copyOf(positions);
  }
}
