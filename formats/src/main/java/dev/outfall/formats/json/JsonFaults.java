package dev.outfall.formats.json;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.JsonText;
import dev.outfall.formats.text.Row;
import java.util.regex.Pattern;

/** Puts the JSON parser's errors in the user's terms. */
final class JsonFaults {
  static final String SHAPE =
      "Give one JSON object per line, or one array of objects. For CSV, set the option format=csv.";

  private static final String DUPLICATE = "Duplicate field '";
  // Where a message turns from the input to the parser's own settings.
  private static final Pattern ASIDE =
      Pattern.compile(
          "(?s)(: (enable|was expecting \\(|expected a valid|maybe)| \\((for |not rec|consider)).*");

  private JsonFaults() {}

  static OutfallException explain(JsonProcessingException fault, long rowLine, long line) {
    String message = String.valueOf(fault.getOriginalMessage());
    String row = "the row on line " + rowLine;
    if (fault instanceof StreamConstraintsException) {
      return error(row + " is over a limit of size or nesting", fault)
          .hint(
              "A row may take %d MiB and nest %d deep, and a key may take 50,000 bytes."
                  .formatted(Row.MAX_BYTES >> 20, JsonText.MAX_DEPTH));
    }
    if (message.startsWith("Unexpected end-of-input")) {
      return error("the input ends in the middle of the JSON on line " + rowLine, fault)
          .hint("It may have been cut short.");
    }
    if (message.startsWith(DUPLICATE)) {
      String key = message.substring(DUPLICATE.length(), message.length() - 1);
      return error("line " + line + " has the key " + Row.show(key) + " twice in one object", fault)
          .hint("Keep one of them.");
    }
    String place = line == rowLine ? "line " + line : row + ", which runs on to line " + line + ",";
    String cause = ASIDE.matcher(message).replaceFirst("").replaceAll("\\p{Cntrl}", " ");
    return error(place + " is not valid JSON: " + cause, fault).hint(SHAPE);
  }

  private static OutfallException error(String reason, Throwable cause) {
    return new OutfallException(ErrorCode.BAD_INPUT, reason, cause);
  }
}
