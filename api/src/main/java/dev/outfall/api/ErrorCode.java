package dev.outfall.api;

/** Why something failed. Reports carry the code's name, in lower case. */
public enum ErrorCode {
  /** The command, an address or an option is wrong. */
  USAGE(Kind.FATAL),
  /** The connector cannot do what was asked of it. */
  UNSUPPORTED(Kind.FATAL),
  /** A file, database or table does not exist. */
  NOT_FOUND(Kind.FATAL),
  /** The credentials, a certificate or the user's rights were not accepted. */
  ACCESS_DENIED(Kind.FATAL),
  /** The run is refused because of what the source or the destination holds. */
  CONFLICT(Kind.FATAL),
  /** The input as a whole cannot be read. */
  BAD_INPUT(Kind.FATAL),
  /** One row cannot be read, or cannot arrive unchanged. */
  BAD_ROW(Kind.BAD_ROW),
  /** A row contradicts what {@code Source.openOnSample} took from a sample. The run starts over. */
  CONTRADICTED(Kind.FATAL),
  /** A server is down, busy or was cut off. */
  UNAVAILABLE(Kind.TRY_AGAIN),
  /** Someone else held a lock for too long. */
  LOCK_TIMEOUT(Kind.TRY_AGAIN),
  /** A checksum or a row count does not match. */
  INTEGRITY(Kind.FATAL),
  /** A newer run of this pipeline has opened the destination. */
  FENCED(Kind.FATAL),
  /** A commit may or may not have happened. */
  OUTCOME_UNKNOWN(Kind.OUTCOME_UNKNOWN),
  /** The run was asked to stop. */
  INTERRUPTED(Kind.FATAL),
  /** A disk or a server failed in some other way. */
  IO(Kind.FATAL),
  /** A fault in Outfall or in a connector. */
  INTERNAL(Kind.FATAL);

  /** What a runner may do about an error. */
  public enum Kind {
    TRY_AGAIN,
    /** The only kind that may become a dead letter. */
    BAD_ROW,
    OUTCOME_UNKNOWN,
    FATAL
  }

  private final Kind kind;

  ErrorCode(Kind kind) {
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }
}
