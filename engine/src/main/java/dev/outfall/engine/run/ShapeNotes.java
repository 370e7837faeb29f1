package dev.outfall.engine.run;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.plan.TableLocations;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.write.SinkSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** What a full read notes of its tables, for a later repair. */
final class ShapeNotes {
  private interface Step {
    void take(Shapes shapes, TableName table, Shapes.Note note) throws IOException;
  }

  private record Due(SinkSession session, Shapes shapes, TableName table, Shapes.Note note) {}

  private final Attempt attempt;
  private final List<Due> all = new ArrayList<>();

  /** Looks at the destinations before the run has made any table there. */
  ShapeNotes(Attempt attempt, List<TablePlan> plans) {
    this.attempt = attempt;
    for (SinkSession session : attempt.fanOut.active()) {
      Shapes shapes =
          new Shapes(attempt.job.output().id(), attempt.job.rules(), session.destination);
      for (TablePlan plan : plans) {
        Shape shape = attempt.shapes.get(plan.name());
        TableWrite write = plan.to(session.destination).orElse(null);
        if (shape != null && write != null) {
          Shapes.Note note = shapes.next(plan.name(), shape, () -> keepsRows(session, write));
          all.add(new Due(session, shapes, plan.name(), note));
        }
      }
    }
  }

  void beforeCommit() {
    take(Shapes::forgetUnless);
  }

  void afterCommit() {
    take(Shapes::note);
  }

  private static boolean keepsRows(SinkSession session, TableWrite write) {
    return write.policy.mode() != WriteMode.REPLACE
        && (write.isRouted()
            || session
                .errors
                .write(write.name(), () -> TableLocations.lookUp(session.sink, write.to.name()))
                .filter(found -> found.fields().isEmpty())
                .isEmpty());
  }

  /** A run needs no state folder. Without a note, a repair is only more careful. */
  private void take(Step step) {
    for (Due due : all) {
      try {
        if (attempt.fanOut.active().contains(due.session)) {
          step.take(due.shapes, due.table, due.note);
        }
      } catch (IOException e) {
        if (!due.note.shape().flags().isEmpty()) {
          attempt.state.warn(
              "Cannot note this run's flags for a later repair. Name a folder that can be written with --state.");
        }
      }
    }
  }
}
