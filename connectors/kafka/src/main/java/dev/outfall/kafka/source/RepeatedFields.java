package dev.outfall.kafka.source;

import dev.outfall.api.FieldNote;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.kafka.decode.Document;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Finds the fields that the records' keys or headers repeat, since a mask must cover those too. */
final class RepeatedFields {
  // By field, whether each record that has both holds its value there.
  private final Map<String, Boolean> repeated = new HashMap<>();

  /** Takes a row, and the key or the headers that came with it. */
  void see(Document row, @Nullable Object beside) {
    List<String> texts = texts(beside).toList();
    if (texts.isEmpty()) {
      return;
    }
    row.members()
        .forEach(
            (name, value) -> {
              String field = String.valueOf(name);
              String text =
                  value != null && repeated.getOrDefault(field, true) ? PlainJson.plain(value) : "";
              if (!text.isEmpty()) {
                repeated.put(field, texts.stream().anyMatch(each -> each.contains(text)));
              }
            });
  }

  /** Returns the column of the key or the headers, with a note for each field that it repeats. */
  Field notedOn(Field column) {
    Field noted = column;
    for (Map.Entry<String, Boolean> field : repeated.entrySet()) {
      noted = field.getValue() ? FieldNote.repeats(field.getKey()).on(noted, "true") : noted;
    }
    return noted;
  }

  private static Stream<String> texts(@Nullable Object value) {
    Collection<?> parts =
        value instanceof Map<?, ?> members ? members.values() : Collections.singleton(value);
    return parts.stream().filter(Objects::nonNull).map(PlainJson::plain);
  }
}
