package dev.outfall.jdbc;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Remembers which session of this process last took each lock. If the network hid that session's
 * end, the server still holds the lock for it, and the next attempt must end it.
 */
public final class FormerHolders {
  private static final Map<String, Holder> LAST = new ConcurrentHashMap<>();

  private record Holder(Session session, long id) {}

  private FormerHolders() {}

  /** Takes the number by which the server knows the session. */
  public static void note(String lock, Session session, long id) {
    LAST.put(lock, new Holder(session, id));
  }

  /** Returns the number of the last holder, if that has been closed. */
  public static Optional<Long> closed(String lock) {
    return Optional.ofNullable(LAST.get(lock))
        .filter(last -> last.session.isClosed())
        .map(Holder::id);
  }
}
