package dev.outfall.async;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.SinkContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Moves entries from the buffer into requests, and from replies back into the buffer or out of it.
 *
 * <p>It has no thread: callers, replies and timers each change the state under its lock, and then
 * send what has become possible. Nothing is sent under the lock.
 */
final class Dispatcher {
  // An idle target spares its next entries a new table of keys, but lengthens every round of turns.
  private static final int KEPT_TARGETS = 16;

  final Service service;
  final Settings settings;
  final SinkContext context;
  final Loans loans;

  private final Meters meters;
  private final Retries retries;
  private final @Nullable Quota quota;
  // In the order of their turns.
  private final Map<String, Target> targets = new LinkedHashMap<>();
  private final Set<Request> inFlight = new HashSet<>();
  private final Set<List<Span>> backingOff = Collections.newSetFromMap(new IdentityHashMap<>());
  private long added;
  private long unsettled;
  private long unsettledBytes;
  private long entriesInFlight;
  private boolean sending;
  private boolean flushIsScheduled;
  private boolean wakeIsScheduled;
  private @Nullable RuntimeException failure;

  Dispatcher(Service service, Settings settings, SinkContext context, RandomGenerator random) {
    this.service = service;
    this.settings = settings;
    this.context = context;
    loans = new Loans(context);
    meters = new Meters(context);
    retries = new Retries(settings, random, now());
    quota = settings.sequence == null ? null : new Quota(settings.sequence);
  }

  static OutfallException stopped() {
    return new OutfallException(ErrorCode.INTERRUPTED, "the run was stopped");
  }

  /** Buffers the entries, and blocks while there is no room for them. */
  void add(Span span) {
    Span[] rest = {span};
    while (rest[0].size() > 0) {
      await(
          () -> {
            Span head =
                rest[0].head(
                    settings.maxBufferedRequests - (unsettled - entriesInFlight),
                    settings.maxBufferSizeInBytes - unsettledBytes);
            if (head.size() > 0) {
              admit(head);
              rest[0] = rest[0].after(head);
            }
            return head.size() > 0;
          });
      send();
    }
  }

  /** A few slow entries could keep many batches, so those have a bound of their own. */
  void awaitRoomForBatch() {
    do {
      loans.reportRejections();
      await(
          () ->
              unsettled == 0
                  || loans.bytes() < settings.maxBufferSizeInBytes
                  || loans.hasRejections());
    } while (loans.hasRejections());
  }

  void drain() {
    await(() -> unsettled == 0);
  }

  /** Returns every entry that is not settled, in the order in which they came. */
  synchronized List<SavedBuffer.Piece> unacknowledged() {
    check();
    return Stream.of(
            targets.values().stream().flatMap(Target::waiting),
            inFlight.stream().flatMap(request -> request.spans.stream()),
            backingOff.stream().flatMap(List::stream))
        .flatMap(spans -> spans)
        .sorted(Comparator.comparingLong(Span::order))
        .map(span -> new SavedBuffer.Piece(span.chunk().target, span.entries()))
        .toList();
  }

  /** Buffers entries whatever the limits, as they are in memory already. */
  void restore(List<SavedBuffer.Piece> pieces) {
    for (SavedBuffer.Piece piece : pieces) {
      List<Entry> entries = piece.entries();
      for (int at = 0; at < entries.size(); ) {
        Chunk chunk = new Chunk(piece.target(), null, at, entries.size() - at);
        String fault = chunk.fill(entries::get, service, Long.MAX_VALUE);
        if (fault != null) {
          throw refusedAfterRestore(chunk, fault);
        }
        admit(chunk.whole());
        at += chunk.size;
      }
    }
    flush();
    send();
  }

  synchronized void forget(String name) {
    targets.computeIfPresent(name, (unused, target) -> target.isIdle() ? null : target);
  }

  /** Stops all sending. The first failure is thrown by every later step. */
  synchronized void fail(RuntimeException error) {
    if (failure == null) {
      failure = error;
    }
    notifyAll();
  }

  void close() {
    List<Request> abandoned;
    synchronized (this) {
      fail(stopped());
      abandoned = List.copyOf(inFlight);
      inFlight.clear();
      targets.clear();
      backingOff.clear();
      meters.levels(0, 0, 0);
      loans.close();
    }
    abandoned.forEach(Request::abandon);
  }

  private synchronized void admit(Span span) {
    targets
        .computeIfAbsent(span.chunk().target, name -> new Target(name, settings.ordered))
        .add(span.numbered(added));
    loans.hold(span.chunk().loan, span.size());
    added += span.size();
    unsettled += span.size();
    unsettledBytes += span.bytes();
    changed();
    if (!flushIsScheduled) {
      flushIsScheduled = true;
      later(
          settings.maxTimeInBuffer,
          () -> {
            flushIsScheduled = false;
            flush();
          });
    }
  }

  /** Waits until an attempt, made under the lock, succeeds. */
  private void await(BooleanSupplier attempt) {
    while (true) {
      synchronized (this) {
        check();
        if (attempt.getAsBoolean()) {
          return;
        }
        // Requests cannot fill while their source waits.
        if (inFlight.size() >= settings.maxInFlightRequests || !flush()) {
          try {
            wait();
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw stopped();
          }
          continue;
        }
      }
      send();
    }
  }

  private synchronized boolean flush() {
    boolean news = false;
    for (Target target : targets.values()) {
      news |= target.flush();
    }
    return news;
  }

  /**
   * Sends all that may go. One thread does so at a time, and also for those that come meanwhile.
   */
  private void send() {
    for (Request request = next(false); request != null; request = next(true)) {
      try {
        start(request);
      } catch (RuntimeException | Error e) {
        answered(request, null, e);
      }
    }
  }

  private synchronized @Nullable Request next(boolean isSender) {
    if (sending && !isSender) {
      return null;
    }
    Request request =
        failure == null && inFlight.size() < settings.maxInFlightRequests ? form() : null;
    sending = request != null;
    if (request != null) {
      inFlight.add(request);
      entriesInFlight += request.entries.size();
      meters.requests.increment();
      changed();
    }
    return request;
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
          target.pace.sent(request.entries.size(), now());
        }
        if (quota != null) {
          quota.sent(request, now());
        }
        targets.remove(target.name);
        targets.put(target.name, target);
        return request;
      }
    }
    return null;
  }

  private boolean paceAllows(Target target) {
    long delay = target.pace.isEngaged() ? target.pace.delay(now()) : 0;
    delay = quota == null ? delay : Math.max(delay, quota.delay(now()));
    if (delay > 0 && !wakeIsScheduled) {
      wakeIsScheduled = true;
      later(Duration.ofMillis(delay), () -> wakeIsScheduled = false);
    }
    return delay == 0;
  }

  private void start(Request request) {
    CompletableFuture<? extends Reply> reply = service.send(request.target.name, request.entries);
    if (!reply.isDone()) {
      request.awaits(reply, context.schedule(settings.requestTimeout, () -> timeOut(request)));
    }
    Future<?> unused =
        reply.whenComplete(
            (answer, thrown) -> {
              request.stopTimer();
              answered(request, answer, thrown);
              send();
            });
  }

  private void timeOut(Request request) {
    String reason =
        String.format(Locale.ROOT, "no answer within %,d ms", settings.requestTimeout.toMillis());
    if (answered(request, Status.retry(reason), null)) {
      meters.timeouts.increment();
      request.abandon();
      send();
    }
  }

  /** Returns false for an answer that comes too late to count. */
  private synchronized boolean answered(
      Request request, @Nullable Reply reply, @Nullable Throwable thrown) {
    if (!inFlight.remove(request)) {
      return false;
    }
    entriesInFlight -= request.entries.size();
    try {
      take(
          request,
          request.outcomes(
              thrown == null
                  ? requireNonNull(reply, "the reply is null")
                  : Retries.statusOf(thrown)));
    } catch (OutfallException e) {
      fail(e);
    } catch (RuntimeException | Error e) {
      // Nothing else would learn of it, and the entries would be waited for without end.
      fail(new OutfallException(ErrorCode.INTERNAL, e.toString(), e));
    }
    changed();
    return true;
  }

  private void take(Request request, List<Request.Outcome> outcomes) {
    Target target = request.target;
    long now = now();
    int accepted = 0;
    int throttled = 0;
    List<Request.Outcome> failed = new ArrayList<>();
    for (Request.Outcome outcome : outcomes) {
      Span span = outcome.span();
      switch (outcome.status().kind()) {
        case ACCEPTED -> {
          accepted += span.size();
          meters.bytes.add(span.bytes());
          retries.accepted(now);
          settle(target, span);
        }
        case REJECTED, SUSPECTED -> {
          if (outcome.status().kind() == Status.Kind.SUSPECTED && request.entries.size() > 1) {
            target.isolate(span);
          } else {
            reject(span, outcome.status().reason());
            settle(target, span);
          }
        }
        case THROTTLED -> {
          throttled += span.size();
          failed.add(outcome);
        }
        case RETRY -> {
          Retries.requireRepeatable(outcome, service);
          failed.add(outcome);
        }
      }
    }
    meters.records.add(accepted);
    meters.throttled.add(throttled);
    target.pace.answered(accepted, throttled, now);
    if (!failed.isEmpty()) {
      backOff(target, failed, now);
    } else if (target.isIdle() && !target.pace.isEngaged() && targets.size() > KEPT_TARGETS) {
      targets.remove(target.name);
    }
  }

  private void settle(Target target, Span span) {
    unsettled -= span.size();
    unsettledBytes -= span.bytes();
    target.settle(span);
    loans.hold(span.chunk().loan, -span.size());
  }

  private void reject(Span span, String reason) {
    Chunk chunk = span.chunk();
    if (chunk.loan == null) {
      throw refusedAfterRestore(chunk, reason);
    }
    for (int i = span.from(); i < span.to(); i++) {
      loans.reject(chunk.loan, chunk.firstRow + i, reason);
    }
  }

  private static OutfallException refusedAfterRestore(Chunk chunk, String reason) {
    return new OutfallException(
            ErrorCode.BAD_ROW,
            "a restored record for " + chunk.target + " is refused (" + reason + ")")
        .hint("Its row is gone, so it cannot be set aside. Let the service take it.");
  }

  private void backOff(Target target, List<Request.Outcome> failed, long now) {
    Map<Integer, List<Span>> byFailures = new HashMap<>();
    for (Request.Outcome outcome : failed) {
      Span span = outcome.span().failedAt(now);
      retries.check(span, outcome.status().reason(), now);
      meters.retried.add(span.size());
      byFailures.computeIfAbsent(span.failures(), unused -> new ArrayList<>()).add(span);
    }
    byFailures.forEach(
        (failures, spans) -> {
          backingOff.add(spans);
          later(
              retries.delay(failures, now),
              () -> {
                backingOff.remove(spans);
                for (int i = spans.size() - 1; i >= 0; i--) {
                  target.retry(spans.get(i));
                }
              });
        });
  }

  /** Makes a change under the lock after a while, and then sends. */
  private void later(Duration delay, Runnable change) {
    Future<?> unused =
        context.schedule(
            delay,
            () -> {
              synchronized (this) {
                change.run();
              }
              send();
            });
  }

  private void changed() {
    meters.levels(unsettled - entriesInFlight, entriesInFlight, inFlight.size());
    notifyAll();
  }

  private void check() {
    if (failure != null) {
      throw failure;
    }
  }

  private long now() {
    return context.clock().millis();
  }
}
