package dev.outfall.jdbc.source;

import java.util.Optional;

/**
 * What a poll asks of the database, which alone compares the cursor's values. Where a destination
 * catches up, the poll ends at the last value of its goal, and marks the rows of that goal's
 * window.
 *
 * @param floor the least value to read
 * @param ceiling the greatest one, if the range is bounded
 * @param mark the rows from this value on are {@link CursorWindow#accept marked}; if empty, all are
 * @param operator compares the cursor with the mark
 * @param bounded whether nothing past the ceiling is read, and nothing at all without one
 */
public record CursorRange(
    Optional<String> floor,
    Optional<String> ceiling,
    Optional<String> mark,
    String operator,
    boolean bounded) {
  static CursorRange of(Optional<CursorPosition> stored, Optional<CursorPosition> goal) {
    Optional<String> floor = stored.flatMap(CursorPosition::floor);
    return goal.map(
            end ->
                new CursorRange(
                    floor,
                    end.last().filter(last -> !end.hasRowsAhead()),
                    end.floor(),
                    " >= ",
                    !end.hasRowsAhead()))
        .orElseGet(
            () ->
                new CursorRange(
                    floor, Optional.empty(), stored.flatMap(CursorPosition::last), " > ", false));
  }
}
