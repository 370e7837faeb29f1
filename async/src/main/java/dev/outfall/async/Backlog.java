package dev.outfall.async;

import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every entry that is not settled: waiting, in flight or backing off. It decides which request goes
 * next. The {@link Dispatcher}'s lock guards it.
 */
final class Backlog {
  // An idle target spares its next entries a new table of keys, but lengthens every round of turns.
  private static final int KEPT_TARGETS = 16;

  private final Settings settings;
  private final Loans loans;
  private final LongSupplier clock;
  private final BiConsumer<Duration, Runnable> later;
  private final @Nullable Quota quota;
  // In the order of their turns.
  private final Map<String, Target> targets = new LinkedHashMap<>();
  private final Set<Request> inFlight = new HashSet<>();
  private final Set<List<Span>> backingOff = Collections.newSetFromMap(new IdentityHashMap<>());
  private long added;
  private long unsettled;
  private long unsettledBytes;
  private long entriesInFlight;
  private boolean flushIsScheduled;
  private boolean wakeIsScheduled;

  /** Takes the time in milliseconds, and what makes a change under the lock after a while. */
  Backlog(
      Settings settings, Loans loans, LongSupplier clock, BiConsumer<Duration, Runnable> later) {
    this.settings = settings;
    this.loans = loans;
    this.clock = clock;
    this.later = later;
    quota = settings.sequence == null ? null : new Quota(settings.sequence);
  }

  boolean isEmpty() {
    return unsettled == 0;
  }

  /** Whether another request may be in flight. */
  boolean maySend() {
    return inFlight.size() < settings.maxInFlightRequests;
  }

  /** Returns as many of the first entries as there is room for. */
  Span fitting(Span span) {
    return span.head(
        settings.maxBufferedRequests - (unsettled - entriesInFlight),
        settings.maxBufferSizeInBytes - unsettledBytes);
  }

  void add(Span span) {
    targets
        .computeIfAbsent(span.chunk().target, name -> new Target(name, settings.ordered))
        .add(span.numbered(added));
    loans.hold(span.chunk().loan, span.size());
    added += span.size();
    unsettled += span.size();
    unsettledBytes += span.bytes();
    if (!flushIsScheduled) {
      flushIsScheduled = true;
      later.accept(
          settings.maxTimeInBuffer,
          () -> {
            flushIsScheduled = false;
            flush();
          });
    }
  }

  /** Lets requests go that are not full, and says whether that is news. */
  boolean flush() {
    boolean news = false;
    for (Target target : targets.values()) {
      news |= target.flush();
    }
    return news;
  }

  /** Returns a request that may go now, which then counts as in flight. */
  @Nullable Request depart() {
    Request request = maySend() ? form() : null;
    if (request != null) {
      inFlight.add(request);
      entriesInFlight += request.entries.size();
    }
    return request;
  }

  /** Takes a request out of flight, and says whether it was still there. */
  boolean land(Request request) {
    boolean flying = inFlight.remove(request);
    entriesInFlight -= flying ? request.entries.size() : 0;
    return flying;
  }

  void settle(Target target, Span span) {
    unsettled -= span.size();
    unsettledBytes -= span.bytes();
    target.settle(span);
    loans.hold(span.chunk().loan, -span.size());
  }

  /** Puts entries first in line again after a while. */
  void backOff(Target target, List<Span> spans, Duration delay) {
    backingOff.add(spans);
    later.accept(
        delay,
        () -> {
          backingOff.remove(spans);
          for (int i = spans.size() - 1; i >= 0; i--) {
            target.retry(spans.get(i));
          }
        });
  }

  /** Forgets a target that has nothing to remember, if there are many. */
  void trim(Target target) {
    if (target.isIdle() && !target.pace.isEngaged() && targets.size() > KEPT_TARGETS) {
      targets.remove(target.name);
    }
  }

  void forget(String name) {
    targets.computeIfPresent(name, (unused, target) -> target.isIdle() ? null : target);
  }

  /** Returns the entries in the order in which they came. */
  List<SavedBuffer.Piece> pieces() {
    return Stream.of(
            targets.values().stream().flatMap(Target::waiting),
            inFlight.stream().flatMap(request -> request.spans.stream()),
            backingOff.stream().flatMap(List::stream))
        .flatMap(spans -> spans)
        .sorted(Comparator.comparingLong(Span::order))
        .map(span -> new SavedBuffer.Piece(span.chunk().target, span.entries()))
        .toList();
  }

  /** Drops all entries, and returns the requests that were in flight. */
  List<Request> clear() {
    List<Request> abandoned = List.copyOf(inFlight);
    inFlight.clear();
    targets.clear();
    backingOff.clear();
    return abandoned;
  }

  void showIn(Meters meters) {
    meters.levels(unsettled - entriesInFlight, entriesInFlight, inFlight.size());
  }

  private @Nullable Request form() {
    if (settings.sequence != null && !backingOff.isEmpty()) {
      return null;
    }
    for (Target target : targets.values()) {
      int most = Math.min(settings.maxBatchSize, target.pace.requestSize());
      if (target.hasRequest(most, settings.maxBatchSizeInBytes) && paceAllows(target)) {
        Request request = new Request(target, target.take(most, settings.maxBatchSizeInBytes));
        if (target.pace.isEngaged()) {
          target.pace.sent(request.entries.size(), clock.getAsLong());
        }
        if (quota != null) {
          quota.sent(request, clock.getAsLong());
        }
        targets.remove(target.name);
        targets.put(target.name, target);
        return request;
      }
    }
    return null;
  }

  private boolean paceAllows(Target target) {
    long delay = target.pace.isEngaged() ? target.pace.delay(clock.getAsLong()) : 0;
    delay = quota == null ? delay : Math.max(delay, quota.delay(clock.getAsLong()));
    if (delay > 0 && !wakeIsScheduled) {
      wakeIsScheduled = true;
      later.accept(Duration.ofMillis(delay), () -> wakeIsScheduled = false);
    }
    return delay == 0;
  }
}
