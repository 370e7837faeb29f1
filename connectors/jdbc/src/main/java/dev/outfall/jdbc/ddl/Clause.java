package dev.outfall.jdbc.ddl;

import dev.outfall.jdbc.schema.Constraint;
import java.util.List;

/**
 * A constraint in standard SQL.
 *
 * @param name in quotes
 * @param sql what follows that name; for an index, its columns in brackets
 * @param step lacks only its statement
 */
public record Clause(
    Constraint source, String name, List<PlannedColumn> columns, String sql, Step step) {
  public boolean isPrimaryKey() {
    return source instanceof Constraint.Index index
        && index.kind() == Constraint.Index.Kind.PRIMARY;
  }

  public boolean isUnique() {
    return source instanceof Constraint.Index index && index.kind() != Constraint.Index.Kind.PLAIN;
  }

  /** Returns it as a part of CREATE TABLE. */
  public String inline() {
    return "CONSTRAINT "
        + name
        + " "
        + (isPrimaryKey() ? "PRIMARY KEY " : isUnique() ? "UNIQUE " : "")
        + sql;
  }

  public Step adding(String more) {
    return step.running(step.phase(), "ALTER TABLE " + step.table() + " ADD " + inline() + more);
  }

  public Step indexing(String items) {
    return step.running(
        step.phase(),
        "CREATE %sINDEX %s ON %s %s"
            .formatted(isUnique() ? "UNIQUE " : "", name, step.table(), items));
  }
}
