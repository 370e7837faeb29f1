package dev.outfall.api.internal;

import java.util.List;
import java.util.regex.Pattern;

/** Compiles patterns in which a wildcard stands for any text. */
public final class Wildcards {
  private Wildcards() {}

  /** Takes the regular expressions, each of a fixed length, that the wildcards stand between. */
  public static Pattern between(List<? extends CharSequence> pieces, int flags) {
    StringBuilder regex = new StringBuilder(pieces.get(0));
    for (int i = 1; i < pieces.size(); i++) {
      // Atomic groups keep a pattern with many wildcards linear.
      regex.append(i == pieces.size() - 1 ? ".*" + pieces.get(i) : "(?>.*?" + pieces.get(i) + ")");
    }
    return Pattern.compile(regex.toString(), flags | Pattern.DOTALL);
  }
}
