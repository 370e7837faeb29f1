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
    SUSPECTED,
    REJECTED
  }

  /** The fault may pass, so the entry is sent again, though it may have taken effect. */
  public static Status retry(String reason) {
    return new Status(Kind.RETRY, reason);
  }

  /** The entry has not taken effect. It is sent again, and the rate falls. */
  public static Status throttled(String reason) {
    return new Status(Kind.THROTTLED, reason);
  }

  /** The entry was refused, perhaps for another's fault. It is rejected if it is so when alone. */
  public static Status suspected(String reason) {
    return new Status(Kind.SUSPECTED, reason);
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
