package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names a source table's destination. A dot parts schema from table, except in double quotes.
 *
 * @param schema null for the destination's default
 */
record IntoTemplate(@Nullable String schema, String table) {
  private static final String NAME = "(\"[^\"]+\"|[^.]+)";
  private static final Pattern SHAPE = Pattern.compile("(?:" + NAME + "\\.)??" + NAME);
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([^{}]*)}");

  static IntoTemplate parse(String template) {
    Matcher shape = SHAPE.matcher(template);
    if (template.isBlank() || !shape.matches()) {
      throw refusal(template, "it is neither TABLE nor SCHEMA.TABLE")
          .hint("Put a name that holds a dot in double quotes.");
    }
    for (Matcher found = PLACEHOLDER.matcher(template); found.find(); ) {
      if (!List.of("_table", "_schema").contains(found.group(1))) {
        throw refusal(template, found.group() + " is not a name that it knows")
            .hint("It can hold {_table} and {_schema}. Rows cannot be routed by a column.");
      }
    }
    String schema = shape.group(1);
    return new IntoTemplate(schema == null ? null : unquote(schema), unquote(shape.group(2)));
  }

  TableName resolve(TableName source) {
    return schema == null
        ? TableName.of(fill(table, source))
        : TableName.of(fill(schema, source), fill(table, source));
  }

  private static String fill(String text, TableName source) {
    return PLACEHOLDER
        .matcher(text)
        .replaceAll(
            found -> {
              String value = found.group(1).equals("_table") ? source.name() : source.schema();
              if (value == null) {
                throw refusal(text, "the source has no schemas").hint("Leave out {_schema}.");
              }
              return Matcher.quoteReplacement(value);
            });
  }

  private static String unquote(String name) {
    return name.matches("\"[^\"]+\"") ? name.substring(1, name.length() - 1) : name;
  }

  private static OutfallException refusal(String template, String reason) {
    return new OutfallException(ErrorCode.USAGE, reason).during("use --into \"" + template + "\"");
  }
}
