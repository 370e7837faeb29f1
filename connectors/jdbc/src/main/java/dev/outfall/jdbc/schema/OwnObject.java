package dev.outfall.jdbc.schema;

import java.util.Optional;

/**
 * Something that only its own dialect describes, such as a view, a partition or a trigger.
 *
 * @param what such as "view totals"; empty for a detail that other dialects get in another way
 * @param text the statement that makes it
 * @param phase when a database of the same kind gets it; empty if none does
 * @param reason why others do not
 * @param undo the statement that removes it, if it comes before the tables
 * @param skipIf a query that has a row if it is there already
 */
public record OwnObject(
    String what, String text, Optional<Phase> phase, String reason, String undo, String skipIf) {
  public static OwnObject carried(String what, String text, Phase phase) {
    return new OwnObject(
        what,
        text,
        Optional.of(phase),
        "it is carried only between two databases of one kind, under the same names and types",
        "",
        "");
  }

  public static OwnObject detail(String text, Phase phase) {
    return carried("", text, phase);
  }

  public static OwnObject left(String what, String text, String reason) {
    return new OwnObject(what, text, Optional.empty(), reason, "", "");
  }

  /** For a routine, a trigger, a grant and the like. */
  public static OwnObject left(String what, String text) {
    return left(what, text, "Outfall carries nothing of this kind");
  }

  public OwnObject undoneBy(String statement) {
    return new OwnObject(what, text, phase, reason, statement, skipIf);
  }

  public OwnObject unless(String query) {
    return new OwnObject(what, text, phase, reason, undo, query);
  }

  /** For a part of a table's own definition, which needs no statement. */
  public static OwnObject withinTable(String what, String text) {
    return carried(what, text, Phase.TABLES);
  }
}
