package dev.outfall.async;

import java.util.Arrays;
import java.util.List;

/**
 * Neighbouring entries of a chunk that have so far shared their fate.
 *
 * @param order counts the entries that were buffered before the first of these
 * @param failures how often they have failed
 * @param failingSince when they first did, in milliseconds
 */
record Span(Chunk chunk, int from, int to, long order, int failures, long failingSince) {
  int size() {
    return to - from;
  }

  int bytes() {
    return chunk.bytesBefore[to] - chunk.bytesBefore[from];
  }

  List<Entry> entries() {
    return Arrays.asList(Arrays.copyOfRange(chunk.entries, from, to));
  }

  /** Takes indexes in the chunk. */
  Span part(int start, int end) {
    return new Span(chunk, start, end, order + start - from, failures, failingSince);
  }

  /** Returns as many of the first entries as both limits allow, which may be none. */
  Span head(long mostEntries, long mostBytes) {
    int end = from + (int) Math.max(0, Math.min(size(), mostEntries));
    while (end > from && chunk.bytesBefore[end] - chunk.bytesBefore[from] > mostBytes) {
      end--;
    }
    return part(from, end);
  }

  Span after(Span head) {
    return part(head.to, to);
  }

  Span numbered(long first) {
    return new Span(chunk, from, to, first, failures, failingSince);
  }

  Span failedAt(long now) {
    return new Span(chunk, from, to, order, failures + 1, failures == 0 ? now : failingSince);
  }
}
