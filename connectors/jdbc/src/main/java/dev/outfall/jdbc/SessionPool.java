package dev.outfall.jdbc;

import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Lends sessions to threads, and opens another when all are lent. */
public final class SessionPool<S> {
  private final Supplier<S> opener;
  private final Deque<S> idle = new ConcurrentLinkedDeque<>();

  public SessionPool(Supplier<S> opener) {
    this.opener = opener;
  }

  public void add(S session) {
    idle.push(session);
  }

  /** A session whose work throws is not lent again, since its transaction is lost. */
  public <T> T call(Function<S, T> work) {
    S found = idle.poll();
    S session = found != null ? found : opener.get();
    T result = work.apply(session);
    idle.push(session);
    return result;
  }

  public void run(Consumer<S> work) {
    call(
        session -> {
          work.accept(session);
          return session;
        });
  }

  /** Takes out the sessions, once none is lent. */
  public List<S> drain() {
    List<S> all = List.copyOf(idle);
    idle.clear();
    return all;
  }
}
