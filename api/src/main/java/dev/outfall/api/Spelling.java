package dev.outfall.api;

import dev.outfall.api.internal.Internal;
import java.util.Collection;
import java.util.Locale;
import java.util.stream.IntStream;

/** Finds the word that a user probably meant. */
@Internal
public final class Spelling {
  private static final int LONGEST_WORD = 200;

  private Spelling() {}

  /** Returns "Did you mean X? " when a known word is close to the typed one, else nothing. */
  public static String suggest(String typed, Collection<String> known) {
    if (typed.length() > LONGEST_WORD) {
      return "";
    }
    String best = null;
    // A word that shares nothing with the typed one is no slip of the finger.
    int least = Math.min(typed.length(), Math.max(2, typed.length() / 3) + 1);
    for (String word : known) {
      int distance = distance(typed.toLowerCase(Locale.ROOT), word.toLowerCase(Locale.ROOT));
      if (distance < least) {
        least = distance;
        best = word;
      }
    }
    return best == null ? "" : "Did you mean " + best + "? ";
  }

  private static int distance(String a, String b) {
    int[] costs = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = costs[0];
      costs[0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replace = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = costs[j];
        costs[j] = Math.min(replace, Math.min(costs[j], costs[j - 1]) + 1);
      }
    }
    return costs[b.length()];
  }
}
