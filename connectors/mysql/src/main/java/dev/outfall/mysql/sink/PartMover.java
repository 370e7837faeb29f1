package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.sink.Bisection;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.TableWriter;
import dev.outfall.jdbc.write.Target;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Writes the parts of one table. The server checks a unique value row by row, and the row that
 * gives it up may be in a later part. So a row that fails waits, with the later batches of its
 * part, while the other parts go on.
 */
final class PartMover {
  // Where the rows are simply bad, trying each by itself would take hours.
  private static final int MOST_FAULTS = 10_000;

  private final Session session;
  private final Target<?, ?> target;
  private final TableWriter<?, ?> writer;
  private final List<OutfallException> faults = new ArrayList<>();
  private int faultCount;
  private boolean moved;

  PartMover(Session session, Target<?, ?> target, TableWriter<?, ?> writer) {
    this.session = session;
    this.target = target;
    this.writer = writer;
  }

  void move(List<Part> parts) {
    if (target.key().isEmpty() || target.table().uniqueKeys().size() < 2) {
      parts.forEach(part -> part.batches().forEach(writer::write));
      return;
    }
    Optional<OutfallException> fault =
        session.attempt(() -> parts.forEach(part -> part.batches().forEach(writer::write)));
    if (fault.isPresent() && !areIndependent(parts)) {
      throw stuck(fault.get());
    } else if (fault.isPresent()) {
      interleave(parts);
    }
  }

  /** Whether no key has rows in two parts, so that their order does not matter. */
  private boolean areIndependent(List<Part> parts) {
    String key = target.key().stream().map(Target.Pair::sql).collect(joining(", "));
    String keys =
        parts.stream()
            .map(part -> "SELECT DISTINCT " + key + " FROM " + part.table())
            .collect(joining(" UNION ALL "));
    return parts.stream()
            .flatMap(part -> part.batches().stream())
            .allMatch(batch -> !batch.truncates() && batch.unsent().isEmpty())
        && session
            .first(
                "SELECT 1 FROM (%s) AS k GROUP BY %s HAVING count(*) > 1 LIMIT 1"
                    .formatted(keys, key))
            .isEmpty();
  }

  private void interleave(List<Part> parts) {
    // For each part, what is left of each batch.
    List<Deque<List<StagedRows>>> left = new ArrayList<>();
    parts.forEach(
        part -> left.add(new ArrayDeque<>(part.batches().stream().map(List::of).toList())));
    do {
      moved = false;
      faults.clear();
      left.forEach(this::advance);
    } while (moved && !faults.isEmpty());
    if (!faults.isEmpty()) {
      throw stuck(faults.get(0));
    }
  }

  private void advance(Deque<List<StagedRows>> batches) {
    List<StagedRows> waiting = new ArrayList<>();
    while (waiting.isEmpty() && !batches.isEmpty()) {
      for (StagedRows rows : batches.remove()) {
        Bisection.run(
            rows.to() - rows.from(),
            (from, to) -> attempt(lines(rows, from, to)),
            (fault, line) -> {
              if (++faultCount > MOST_FAULTS) {
                throw stuck(fault);
              }
              faults.add(fault);
              waiting.add(lines(rows, line, line + 1));
            });
      }
    }
    if (!waiting.isEmpty()) {
      batches.addFirst(waiting);
    }
  }

  private Optional<OutfallException> attempt(StagedRows rows) {
    Optional<OutfallException> fault = session.attempt(() -> writer.write(rows));
    moved |= fault.isEmpty();
    return fault;
  }

  private static StagedRows lines(StagedRows of, long from, long to) {
    return new StagedRows(
        of.table(),
        of.from() + (int) from,
        of.from() + (int) to,
        false,
        of.deletes(),
        of.writes(),
        List.of());
  }

  private static OutfallException stuck(OutfallException fault) {
    return fault.hint(
        "If rows share or swap a unique value, make its index a plain index until the job has committed them.");
  }
}
