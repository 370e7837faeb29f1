package dev.outfall.postgres;

import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Lends sessions to threads, and opens another when all are lent. */
final class SessionPool {
  private final Supplier<PgSession> opener;
  private final Deque<PgSession> idle = new ConcurrentLinkedDeque<>();

  SessionPool(Supplier<PgSession> opener) {
    this.opener = opener;
  }

  void add(PgSession session) {
    idle.push(session);
  }

  /** A session whose work throws is not lent again, since its transaction is lost. */
  <T> T call(Function<PgSession, T> work) {
    PgSession found = idle.poll();
    PgSession session = found != null ? found : opener.get();
    T result = work.apply(session);
    idle.push(session);
    return result;
  }

  void run(Consumer<PgSession> work) {
    call(
        session -> {
          work.accept(session);
          return session;
        });
  }

  /** Takes out the sessions, once none is lent. */
  List<PgSession> drain() {
    List<PgSession> all = List.copyOf(idle);
    idle.clear();
    return all;
  }
}
