package dev.outfall.jdbc;

import java.util.Objects;
import java.util.stream.Stream;

/** Looks into the chain of exceptions that a driver throws. */
public final class Causes {
  private static final int LONGEST_MESSAGE = 500;

  private Causes() {}

  /** Returns the error itself, then its causes. */
  public static Stream<Throwable> of(Throwable error) {
    return Stream.iterate(error, Objects::nonNull, Throwable::getCause);
  }

  public static boolean include(Throwable error, Class<? extends Throwable> kind) {
    return of(error).anyMatch(kind::isInstance);
  }

  public static String rootMessage(Throwable error) {
    return shorten(
        of(error).map(Throwable::getMessage).filter(Objects::nonNull).reduce("", (a, b) -> b));
  }

  /** Returns a message as one short line without a full stop. */
  public static String shorten(String text) {
    String line = text.replaceAll("\\p{Cntrl}+", " ").replaceFirst("\\.$", "");
    return line.length() > LONGEST_MESSAGE ? line.substring(0, LONGEST_MESSAGE) + "..." : line;
  }
}
