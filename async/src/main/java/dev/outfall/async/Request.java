package dev.outfall.async;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One request that is in flight. */
final class Request {
  final Target target;
  final List<Span> spans;
  final List<Entry> entries;
  private volatile @Nullable Future<?> reply;
  private volatile @Nullable Future<?> timer;

  /** Neighbouring entries with one kind of status. */
  record Outcome(Span span, Status status) {}

  Request(Target target, List<Span> spans) {
    this.target = target;
    this.spans = spans;
    int size = 0;
    for (Span span : spans) {
      size += span.size();
    }
    Entry[] all = new Entry[size];
    int at = 0;
    for (Span span : spans) {
      System.arraycopy(span.chunk().entries, span.from(), all, at, span.size());
      at += span.size();
    }
    entries = Arrays.asList(all);
  }

  void awaits(Future<?> newReply, Future<?> newTimer) {
    reply = newReply;
    timer = newTimer;
  }

  void stopTimer() {
    cancel(timer, false);
  }

  void abandon() {
    stopTimer();
    cancel(reply, true);
  }

  /** Cuts the spans where the status changes. */
  List<Outcome> outcomes(Reply answer) {
    List<Outcome> outcomes = new ArrayList<>(spans.size());
    int index = 0;
    for (Span span : spans) {
      Status status = answer.of(index);
      int start = span.from();
      for (int i = 1; !(answer instanceof Status) && i < span.size(); i++) {
        Status next = answer.of(index + i);
        if (!next.equals(status)) {
          outcomes.add(new Outcome(span.part(start, span.from() + i), status));
          start = span.from() + i;
          status = next;
        }
      }
      outcomes.add(new Outcome(span.part(start, span.to()), status));
      index += span.size();
    }
    return outcomes;
  }

  private static void cancel(@Nullable Future<?> future, boolean interrupting) {
    if (future != null) {
      future.cancel(interrupting);
    }
  }
}
