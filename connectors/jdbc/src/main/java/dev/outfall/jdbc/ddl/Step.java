package dev.outfall.jdbc.ddl;

import dev.outfall.jdbc.schema.Phase;

/**
 * One statement of a migration. An empty text is absent.
 *
 * @param table the steps of one table never run side by side
 * @param what names it in messages
 * @param offender finds a row that breaks the constraint
 * @param checksFirst whether that is needed because the statement itself tests nothing
 * @param skipIf has a row if the statement is not needed
 * @param undo removes what it made, before there are rows
 * @param fallback the source's text, if the migration can do without it
 */
public record Step(
    Phase phase,
    String table,
    String sql,
    String what,
    String offender,
    boolean checksFirst,
    String skipIf,
    String undo,
    String fallback) {
  public static Step of(Phase phase, String table, String sql, String what) {
    return new Step(phase, table, sql, what, "", false, "", "", "");
  }

  public Step running(Phase other, String statement) {
    return new Step(other, table, statement, what, offender, checksFirst, skipIf, undo, fallback);
  }

  public Step brokenBy(String query, boolean first) {
    return new Step(phase, table, sql, what, query, first, skipIf, undo, fallback);
  }

  public Step unless(String query) {
    return new Step(phase, table, sql, what, offender, checksFirst, query, undo, fallback);
  }

  public Step undoneBy(String statement) {
    return new Step(phase, table, sql, what, offender, checksFirst, skipIf, statement, fallback);
  }

  public Step orLeaving(String sourceText) {
    return new Step(phase, table, sql, what, offender, checksFirst, skipIf, undo, sourceText);
  }
}
