package dev.outfall.engine;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Checks a program's text for a JSON column, which sinks pass on without parsing it. */
final class JsonCheck {
  private static final int MAX_NESTING = 1_000;
  static final JsonFactory JSON =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_NESTING)
                  .maxNumberLength(Integer.MAX_VALUE)
                  .maxNameLength(Integer.MAX_VALUE)
                  .maxStringLength(Integer.MAX_VALUE)
                  .build())
          .build();

  private JsonCheck() {}

  static void refuseMalformed(ColumnBuilder column, @Nullable Object value) {
    if (column.type() == ColumnType.JSON
        && value instanceof CharSequence text
        && !isOneValue(text)) {
      throw new OutfallException(
          ErrorCode.BAD_ROW,
          "column \"%s\" is not one JSON value, nested at most %s deep"
              .formatted(column.field().getName(), MAX_NESTING));
    }
  }

  private static boolean isOneValue(CharSequence text) {
    try (JsonParser parser = JSON.createParser(text.toString())) {
      return parser.nextToken() != null && parser.skipChildren().nextToken() == null;
    } catch (IOException e) {
      return false;
    }
  }
}
