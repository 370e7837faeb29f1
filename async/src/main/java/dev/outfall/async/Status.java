package dev.outfall.async;

/**
 * What became of an entry.
 *
 * @param reason the service's own words, for the user
 */
public record Status(Kind kind, String reason) implements Reply {
  public static final Status ACCEPTED = new Status(Kind.ACCEPTED, "");

  /** What is done about it. */
  public enum Kind {
    ACCEPTED,
    RETRY,
    THROTTLED,
    REJECTED
  }

  /** The fault may pass, so the entry is sent again. */
  public static Status retry(String reason) {
    return new Status(Kind.RETRY, reason);
  }

  /** The entry is sent again, and the rate falls. */
  public static Status throttled(String reason) {
    return new Status(Kind.THROTTLED, reason);
  }

  /** The service will never take this entry, so its row is bad. Never say so of an outage. */
  public static Status rejected(String reason) {
    return new Status(Kind.REJECTED, reason);
  }

  @Override
  public Status of(int index) {
    return this;
  }
}
