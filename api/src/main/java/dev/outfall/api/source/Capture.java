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
 * @param routing the columns that choose a row's destination. A delete must carry them, and a
 *     change of one is a delete and an insert
 */
public record Capture(
    Checkpoint from,
    boolean following,
    List<String> key,
    boolean history,
    boolean wholeValues,
    List<String> routing) {
  public Capture {
    key = List.copyOf(key);
    routing = List.copyOf(routing);
  }
}
