package dev.outfall.async;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The entries that wait for one target: those that may be sent, and those behind their key. */
final class Target {
  // Stands for a key with one entry under way and none behind it, which is the usual case.
  private static final ArrayDeque<Span> NONE_BEHIND = new ArrayDeque<>(0);

  final String name;
  final Pace pace = new Pace();

  private final boolean ordered;
  private final ArrayDeque<Span> ready = new ArrayDeque<>();
  private final ArrayDeque<Span> suspects = new ArrayDeque<>(0);
  private final Map<String, ArrayDeque<Span>> busyKeys = new HashMap<>();
  private int readyEntries;
  private long readyBytes;
  private long unsettled;
  private boolean due;

  Target(String name, boolean ordered) {
    this.name = name;
    this.ordered = ordered;
  }

  void add(Span span) {
    unsettled += span.size();
    int start = span.from();
    boolean keyed = ordered && span.chunk().hasKeys;
    for (int i = start; keyed && i < span.to(); i++) {
      String key = span.chunk().entries[i].key();
      ArrayDeque<Span> behind = key == null ? null : busyKeys.putIfAbsent(key, NONE_BEHIND);
      if (behind != null) {
        if (behind == NONE_BEHIND) {
          behind = new ArrayDeque<>(2);
          busyKeys.put(key, behind);
        }
        behind.add(span.part(i, i + 1));
        queue(span.part(start, i), false);
        start = i + 1;
      }
    }
    queue(span.part(start, span.to()), false);
  }

  /** Puts failed entries first in line. Their keys have stayed busy. */
  void retry(Span span) {
    queue(span, true);
    due = true;
  }

  /** Gives each entry a request of its own. Their keys have stayed busy. */
  void isolate(Span span) {
    for (int i = span.from(); i < span.to(); i++) {
      suspects.add(span.part(i, i + 1));
    }
  }

  /** Lets the next entry of each key go, as these are done with. */
  void settle(Span span) {
    unsettled -= span.size();
    Entry[] entries = span.chunk().entries;
    for (int i = span.from(); i < span.to() && !busyKeys.isEmpty(); i++) {
      String key = entries[i].key();
      ArrayDeque<Span> behind = key == null ? null : busyKeys.remove(key);
      if (behind != null && !behind.isEmpty()) {
        busyKeys.put(key, behind);
        queue(behind.remove(), false);
        due = true;
      }
    }
    span.chunk().clear(span.from(), span.to());
  }

  /** Lets a request go that is not full, and says whether that is news. */
  boolean flush() {
    boolean news = !due && readyEntries > 0;
    due |= news;
    return news;
  }

  boolean hasRequest(int mostEntries, long mostBytes) {
    return !suspects.isEmpty()
        || (readyEntries > 0 && (due || readyEntries >= mostEntries || readyBytes >= mostBytes));
  }

  /** Takes the entries of one request. */
  List<Span> take(int mostEntries, long mostBytes) {
    if (!suspects.isEmpty()) {
      return List.of(suspects.remove());
    }
    List<Span> taken = new ArrayList<>();
    int entries = 0;
    long bytes = 0;
    while (!ready.isEmpty()) {
      Span first = ready.element();
      Span head = first.head(mostEntries - entries, mostBytes - bytes);
      if (head.size() == 0) {
        if (entries > 0) {
          break;
        }
        // It was saved under a higher limit, and goes alone.
        head = first.head(1, Long.MAX_VALUE);
      }
      ready.remove();
      if (head.size() < first.size()) {
        ready.addFirst(first.after(head));
      }
      taken.add(head);
      entries += head.size();
      bytes += head.bytes();
    }
    readyEntries -= entries;
    readyBytes -= bytes;
    due &= readyEntries > 0;
    return taken;
  }

  boolean isIdle() {
    return unsettled == 0;
  }

  Stream<Span> waiting() {
    return Stream.concat(Stream.of(ready, suspects), busyKeys.values().stream())
        .flatMap(ArrayDeque::stream);
  }

  private void queue(Span span, boolean first) {
    if (span.size() == 0) {
      return;
    }
    if (first) {
      ready.addFirst(span);
    } else {
      ready.addLast(span);
    }
    readyEntries += span.size();
    readyBytes += span.bytes();
  }
}
