package dev.outfall.api.source;

import dev.outfall.api.Checkpoint;
import java.util.List;

/**
 * Where change capture goes on, and what the destination needs of it.
 *
 * @param following whether the run has no end
 * @param key what the user gave as {@code --key}; empty for each table's own
 * @param history whether changes are appended, so that earlier rows never change
 * @param wholeValues whether every value must be sent, unchanged ones too
 */
public record Capture(
    Checkpoint from, boolean following, List<String> key, boolean history, boolean wholeValues) {
  public Capture {
    key = List.copyOf(key);
  }
}
