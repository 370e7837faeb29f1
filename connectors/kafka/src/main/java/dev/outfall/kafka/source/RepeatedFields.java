package dev.outfall.kafka.source;

import dev.outfall.api.FieldNote;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.kafka.decode.Document;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Finds the fields that the records' keys or headers repeat, since a mask must cover those too. */
final class RepeatedFields {
  // A shorter value turns up in some key by chance, which would stop a follower for nothing.
  private static final int TELLING_LENGTH = 8;

  // By field, whether each record of the first look that has both holds its value there.
  private final Map<String, Boolean> always = new HashMap<>();
  // The fields of which one record has repeated a long value.
  private final Set<String> ever = new HashSet<>();

  /**
   * Takes a row, and the key or the headers that came with it. It says whether they repeat a long
   * value of a further field.
   *
   * @param first whether this is the first look at a topic; a later poll is too small to judge by
   */
  boolean see(Document row, @Nullable Object beside, boolean first) {
    List<String> texts = new ArrayList<>();
    addTexts(beside, texts);
    if (texts.isEmpty()) {
      return false;
    }
    boolean further = false;
    for (Map.Entry<?, ?> member : row.members().entrySet()) {
      String field = String.valueOf(member.getKey());
      List<String> values = new ArrayList<>();
      addTexts(member.getValue(), values);
      boolean all = true;
      for (String value : values) {
        boolean telling = value.length() >= TELLING_LENGTH;
        boolean held = (first || telling) && holds(texts, value);
        further |= held && telling && ever.add(field);
        all &= held;
      }
      if (first && !values.isEmpty()) {
        always.merge(field, all, Boolean::logicalAnd);
      }
    }
    return further;
  }

  /** Returns the column of the key or the headers, with a note for each field that it repeats. */
  Field notedOn(Field column) {
    Set<String> repeated = new HashSet<>(ever);
    always.keySet().stream()
        .filter(field -> always.getOrDefault(field, false))
        .forEach(repeated::add);
    Field noted = column;
    for (String field : repeated) {
      noted = FieldNote.repeats(field).on(noted, "true");
    }
    return noted;
  }

  private static boolean holds(List<String> texts, String value) {
    for (String text : texts) {
      if (text.contains(value)) {
        return true;
      }
    }
    return false;
  }

  /** Adds a value's text, or those of all that is nested in it. */
  private static void addTexts(@Nullable Object value, List<String> texts) {
    if (value instanceof Map<?, ?> members) {
      addTexts(members.values(), texts);
    } else if (value instanceof Collection<?> elements) {
      elements.forEach(element -> addTexts(element, texts));
    } else if (value != null && !value.equals("")) {
      texts.add(PlainJson.plain(value));
    }
  }
}
