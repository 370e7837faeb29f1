package dev.outfall.engine.job;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.engine.error.Errors;
import java.time.format.DateTimeFormatterBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names a source table's destination. A dot parts schema from table, except in double quotes.
 *
 * @param schema null for the destination's default
 */
public record IntoTemplate(@Nullable String schema, String table) {
  private static final String NAME = "(\"[^\"]+\"|(?>\\{[^{}]*}|[^.])++)";
  private static final Pattern SHAPE = Pattern.compile("(?:" + NAME + "\\.)??" + NAME);
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([^{}:]*)(?::([^{}]*))?}");
  private static final int LONGEST = 1_000;

  /**
   * A stretch of a name.
   *
   * @param pattern how a time is written; empty for any other value
   */
  public record Piece(String text, boolean isColumn, String pattern) {
    String written() {
      return isColumn ? "{" + text + (pattern.isEmpty() ? "" : ":") + pattern + "}" : text;
    }
  }

  public static IntoTemplate parse(String template) {
    Errors.require(template.length() <= LONGEST, "into", "at most " + LONGEST + " characters");
    Matcher shape = SHAPE.matcher(template);
    if (template.isBlank() || !shape.matches()) {
      throw refusal(template, "it is neither TABLE nor SCHEMA.TABLE")
          .hint("Put a name that holds a dot in double quotes.");
    }
    for (Matcher found = PLACEHOLDER.matcher(template); found.find(); ) {
      try {
        new DateTimeFormatterBuilder().appendPattern(Objects.toString(found.group(2), ""));
      } catch (IllegalArgumentException e) {
        throw refusal(template, found.group() + " holds no pattern of a time")
            .hint("Write one like {created_at:yyyy_MM_dd}.");
      }
    }
    String schema = shape.group(1);
    return new IntoTemplate(schema == null ? null : unquote(schema), unquote(shape.group(2)));
  }

  /** Returns the columns that rows are routed by. */
  public List<String> columns() {
    Stream<String> names = PLACEHOLDER.matcher(toString()).results().map(found -> found.group(1));
    return names.filter(name -> !isOfSource(name)).distinct().toList();
  }

  /** Fills in the source's names. Columns stay as they are written. */
  TableName resolve(TableName source) {
    return schema == null
        ? TableName.of(fill(table, source))
        : TableName.of(fill(schema, source), fill(table, source));
  }

  public List<Piece> pieces(String text, TableName source) {
    List<Piece> pieces = new ArrayList<>();
    int done = 0;
    for (Matcher found = PLACEHOLDER.matcher(text); found.find(); done = found.end()) {
      pieces.add(new Piece(text.substring(done, found.start()), false, ""));
      String name = found.group(1);
      String value = name.equals("_table") ? source.name() : source.schema();
      if (!isOfSource(name)) {
        pieces.add(new Piece(name, true, Objects.toString(found.group(2), "")));
      } else if (value == null) {
        throw refusal(text, "the source has no schemas").hint("Leave out {_schema}.");
      } else {
        pieces.add(new Piece(value, false, ""));
      }
    }
    pieces.add(new Piece(text.substring(done), false, ""));
    return pieces;
  }

  public static OutfallException refusal(String template, String reason) {
    return Errors.usage(reason).during("use --into \"" + template + "\"");
  }

  @Override
  public String toString() {
    return schema == null ? table : schema + "." + table;
  }

  private String fill(String text, TableName source) {
    return pieces(text, source).stream().map(Piece::written).collect(joining());
  }

  private static boolean isOfSource(String name) {
    return name.equals("_table") || name.equals("_schema");
  }

  private static String unquote(String name) {
    return name.matches("\"[^\"]+\"") ? name.substring(1, name.length() - 1) : name;
  }
}
