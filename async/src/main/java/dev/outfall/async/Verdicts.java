package dev.outfall.async;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Does with each entry of a request what the reply says: settles, rejects or retries it. The {@link
 * Dispatcher}'s lock guards it.
 */
record Verdicts(Service service, Backlog backlog, Loans loans, Retries retries, Meters meters) {
  void take(Request request, List<Request.Outcome> outcomes, long now) {
    Target target = request.target;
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
          backlog.settle(target, span);
        }
        case REJECTED, SUSPECTED -> {
          if (outcome.status().kind() == Status.Kind.SUSPECTED && request.entries.size() > 1) {
            target.isolate(span);
          } else {
            reject(span, outcome.status().reason());
            backlog.settle(target, span);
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
    } else {
      backlog.trim(target);
    }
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

  static OutfallException refusedAfterRestore(Chunk chunk, String reason) {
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
        (failures, spans) -> backlog.backOff(target, spans, retries.delay(failures, now)));
  }
}
