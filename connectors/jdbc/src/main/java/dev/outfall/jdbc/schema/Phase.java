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

  /** Whether the steps of different tables may run side by side. */
  public boolean isParallel() {
    return this == CONSTRAINTS || this == INDEXES || this == STATISTICS || this == VALIDATION;
  }
}
