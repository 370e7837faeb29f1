package dev.outfall.jdbc.schema;

/** When a statement of a migration runs. The rows load after {@link #ATTACHMENTS}. */
public enum Phase {
  /** Schemas, extensions, types and sequences. */
  PREREQUISITES,
  TABLES,
  /** Partitions, comments, and the keys by which a follower finds rows. */
  ATTACHMENTS,
  /** Keys and checks, which could refuse a follower's rows. */
  CONSTRAINTS,
  INDEXES,
  STATISTICS,
  FOREIGN_KEYS,
  /** Tests of foreign keys that were added untested. */
  VALIDATION,
  /** Views, and whatever else needs the rest. */
  DEPENDENTS,
  /** Where sequences stand. These run again each time. */
  POSITIONS;

  public boolean precedesRows() {
    return compareTo(ATTACHMENTS) <= 0;
  }

  /** Whether it waits for the cutover under {@code --follow}. */
  public boolean hindersFollowing() {
    return !precedesRows() && this != INDEXES && this != STATISTICS;
  }

  /** Returns the phase with which it runs. These need no other table, so none waits for another. */
  public Phase stage() {
    return this == INDEXES || this == STATISTICS ? CONSTRAINTS : this;
  }

  /** Whether the steps of different tables may run side by side. */
  public boolean isParallel() {
    return stage() == CONSTRAINTS || this == VALIDATION;
  }
}
