package dev.outfall.engine;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The note in a checkpoint of the destinations that were dropped: each one's key, and why. */
final class Dropped {
  static final TableName NOTE = TableName.of("_outfall_dropped");

  private static final int LONGEST_REASON = 2_000;

  private Dropped() {}

  static Map<String, String> in(Progress progress) {
    Map<String, String> reasons = new TreeMap<>();
    for (Iterator<String> words = Notes.read(progress.checkpoint(), NOTE).iterator();
        words.hasNext(); ) {
      reasons.put(words.next(), words.next());
    }
    return reasons;
  }

  static List<String> words(Map<String, String> reasons) {
    List<String> words = new ArrayList<>();
    reasons.forEach(
        (key, why) ->
            words.addAll(List.of(key, why.substring(0, Math.min(why.length(), LONGEST_REASON)))));
    return words;
  }
}
