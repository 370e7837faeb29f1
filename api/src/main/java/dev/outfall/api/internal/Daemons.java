package dev.outfall.api.internal;

import java.util.concurrent.ThreadFactory;

/** Makes threads that do not keep an embedding program alive. */
public final class Daemons {
  private Daemons() {}

  public static ThreadFactory named(String name) {
    return body -> {
      Thread thread = new Thread(body, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
