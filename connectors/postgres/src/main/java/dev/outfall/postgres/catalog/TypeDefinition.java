package dev.outfall.postgres.catalog;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.FieldNote;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * How to create a type that a column needs: an enum, domain, composite, range or extension.
 *
 * @param name as {@code format_type} spells it
 */
public record TypeDefinition(String name, String schema, String sql) {
  private static final FieldNote NOTE = new FieldNote("postgresql.definitions");
  // No PostgreSQL text can hold it.
  private static final String SEPARATOR = "\0";

  private static final Pattern LABEL = Pattern.compile("(E?)'((?:[^']|'')*+)'");
  private static final Pattern ATTRIBUTE =
      Pattern.compile("((?:\"[^\"]*\")++|\\w++) ((?:\"[^\"]*\"|\\([^)]*\\)|[^,])++)");

  /** Returns what a field's type needs, each definition after those that it needs in turn. */
  public static List<TypeDefinition> of(Field field) {
    String[] parts = NOTE.of(field).map(note -> note.split(SEPARATOR, -1)).orElse(new String[0]);
    return IntStream.range(0, parts.length / 3)
        .mapToObj(i -> new TypeDefinition(parts[3 * i], parts[3 * i + 1], parts[3 * i + 2]))
        .toList();
  }

  static Field on(Field field, List<TypeDefinition> definitions) {
    String note =
        definitions.stream()
            .flatMap(definition -> Stream.of(definition.name, definition.schema, definition.sql))
            .collect(joining(SEPARATOR));
    return definitions.isEmpty() ? field : NOTE.on(field, note);
  }

  /** Returns the labels of an enum, and nothing for any other type. */
  public List<String> labels() {
    return LABEL
        .matcher(listAfter("AS ENUM"))
        .results()
        .map(
            label ->
                (label.group(1).isEmpty() ? label.group(2) : label.group(2).replace("\\\\", "\\"))
                    .replace("''", "'"))
        .toList();
  }

  /** Returns the type of each attribute of a row type, both as SQL, and nothing for any other. */
  public Map<String, String> attributes() {
    Map<String, String> types = new LinkedHashMap<>();
    ATTRIBUTE
        .matcher(listAfter("AS"))
        .results()
        .forEach(each -> types.put(each.group(1), each.group(2)));
    return types;
  }

  private String listAfter(String words) {
    String head = "CREATE TYPE " + name + " " + words + " (";
    return sql.startsWith(head) ? sql.substring(head.length(), sql.length() - 1) : "";
  }
}
