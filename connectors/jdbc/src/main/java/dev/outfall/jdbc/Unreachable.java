package dev.outfall.jdbc;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.net.UnknownHostException;

/** Explains a connection that no server answered. */
public final class Unreachable {
  private Unreachable() {}

  /** Takes the host and port as they are shown, and what the driver threw. */
  public static OutfallException at(String place, Throwable cause) {
    if (Causes.include(cause, UnknownHostException.class)) {
      return new OutfallException(
              ErrorCode.UNAVAILABLE, "the host " + place + " is not known", cause)
          .hint("Check its spelling.");
    }
    return new OutfallException(
            ErrorCode.UNAVAILABLE,
            "no server answers at " + place + " (" + Causes.rootMessage(cause) + ")",
            cause)
        .hint("Check that it is running, and the host and port.");
  }
}
