package dev.outfall.mysql.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.FormerHolders;
import dev.outfall.jdbc.Session;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/** A lock of the whole server, which its session holds until it ends or lets go. */
public record NamedLock(String name) {
  private static final int NO_SUCH_SESSION = 1094;
  private static final int ANOTHER_USERS_SESSION = 1095;

  /** Names a lock by anything, within the server's 64 characters. */
  public static NamedLock of(String... words) {
    return new NamedLock(
        "outfall:" + UUID.nameUUIDFromBytes(String.join("\0", words).getBytes(UTF_8)));
  }

  public void take(MysqlSession session) {
    if (!session.first("SELECT GET_LOCK(?, @@lock_wait_timeout)", name).equals(Optional.of("1"))) {
      throw new OutfallException(
              ErrorCode.LOCK_TIMEOUT, "another run of Outfall has not let go in time")
          .hint("Stop it if it has stalled, or raise the option lock-timeout.");
    }
  }

  /** Takes it, also from a session of this process whose end the server has not heard of. */
  public void takeBack(MysqlSession session) {
    FormerHolders.closed(name)
        .filter(
            id -> session.first("SELECT IS_USED_LOCK(?)", name).equals(Optional.of(id.toString())))
        .ifPresent(id -> kill(session, id));
    take(session);
    FormerHolders.note(name, session, MysqlWitness.idOf(session));
  }

  /** Ends the session that holds it, and returns once the server has settled that one's work. */
  public void seize(MysqlSession session) {
    session
        .first("SELECT IS_USED_LOCK(?)", name)
        .ifPresent(id -> kill(session, Long.parseLong(id)));
    take(session);
  }

  /** Ends a session, if it is still there and the user's own. */
  static void kill(Session by, long id) {
    try {
      by.execute("KILL CONNECTION " + id);
    } catch (OutfallException e) {
      if (!Set.of(NO_SUCH_SESSION, ANOTHER_USERS_SESSION).contains(MysqlErrors.number(e))) {
        throw e;
      }
    }
  }

  public void release(MysqlSession session) {
    session.first("SELECT RELEASE_LOCK(?)", name);
  }

  public boolean isFree(MysqlSession session) {
    return session.first("SELECT IS_USED_LOCK(?)", name).isEmpty();
  }
}
