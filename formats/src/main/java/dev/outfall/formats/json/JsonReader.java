package dev.outfall.formats.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.BadEncoding;
import dev.outfall.formats.text.JsonText;
import dev.outfall.formats.text.Pieces;
import dev.outfall.formats.text.Row;
import dev.outfall.formats.text.RowReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a series of JSON objects, or one array of them. Each key is a column. */
public final class JsonReader implements RowReader {
  private static final JsonFactory FACTORY =
      JsonText.factory()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          // The input is UTF-8, whatever a bad line looks like.
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          // Python writes NaN and Infinity bare.
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .build();

  private final InputStream in;
  private final @Nullable KeptInput kept;

  private final Row row = new Row();
  private final JsonText text = new JsonText();
  private final List<String> names = new ArrayList<>();
  private final Map<String, Integer> cells = new HashMap<>();
  private JsonParser json;
  private long linesBefore;
  private long bytesBefore;
  private long rowStart;
  private boolean started;
  private boolean inArray;
  private boolean inRow;

  /** A tolerant one returns a bad line as a row with a {@link Row#fault}. */
  public JsonReader(InputStream utf8, boolean tolerant) throws IOException {
    this(tolerant ? new KeptInput(utf8) : utf8, 1, false);
  }

  /** It is tolerant if it is given a {@link KeptInput}. */
  JsonReader(InputStream utf8, long firstLine, boolean started) throws IOException {
    in = utf8;
    kept = utf8 instanceof KeptInput input ? input : null;
    json = FACTORY.createParser(utf8);
    linesBefore = firstLine - 1;
    this.started = started;
  }

  @Override
  public boolean next() throws IOException {
    if (kept == null) {
      return read();
    }
    long line = line();
    int known = names.size();
    rowStart = offset();
    kept.keepFrom(rowStart);
    try {
      return read();
    } catch (OutfallException e) {
      // In an array, nothing tells where the next row begins.
      if (inArray) {
        throw e;
      }
      long end = kept.endOfBadRow(rowStart);
      row.giveUp(kept.text(rowStart, end), e);
      names.subList(known, names.size()).forEach(cells::remove);
      names.subList(known, names.size()).clear();
      json.close();
      kept.seek(end);
      json = FACTORY.createParser(kept);
      bytesBefore = end;
      linesBefore = line + kept.lineBreaks(rowStart, end) - 1;
      started = true;
      inRow = false;
      return true;
    }
  }

  @Override
  public String raw() {
    return kept == null ? "" : kept.text(rowStart, offset());
  }

  private boolean read() throws IOException {
    try {
      JsonToken token = nextElement();
      if (token == null) {
        return false;
      }
      row.begin(linesBefore + json.currentTokenLocation().getLineNr());
      if (token != JsonToken.START_OBJECT) {
        OutfallException fault =
            new OutfallException(
                    ErrorCode.BAD_ROW,
                    "line " + row.line() + " holds a value that is not an object")
                .hint(JsonFaults.SHAPE);
        if (kept == null || !inArray) {
          throw fault;
        }
        long from = json.currentTokenLocation().getByteOffset();
        json.skipChildren().finishToken();
        row.giveUp(kept.text(from, offset()), fault);
        return true;
      }
      readObject();
      return true;
    } catch (BadEncoding e) {
      throw e.onLine(line());
    } catch (JsonProcessingException e) {
      long line = line();
      throw JsonFaults.explain(e, inRow ? row.line() : line, line);
    }
  }

  @Override
  public Row row() {
    return row;
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public Optional<Pieces> rest() throws IOException {
    if (!started || inArray) {
      return Optional.empty();
    }
    long line = line();
    if (kept != null) {
      return Optional.of(new Pieces(kept.rest(offset()), line, new ObjectEnds(true)));
    }
    ByteArrayOutputStream held = new ByteArrayOutputStream();
    json.releaseBuffered(held);
    InputStream rest = new SequenceInputStream(new ByteArrayInputStream(held.toByteArray()), in);
    return Optional.of(new Pieces(rest, line, new ObjectEnds(false)));
  }

  /** Goes on between rows at another place, and keeps the names so far. */
  void moveTo(byte[] bytes, int start, int end, long line) throws IOException {
    json.close();
    json = FACTORY.createParser(bytes, start, end - start);
    bytesBefore = start;
    linesBefore = line - 1;
  }

  /** Returns where the last row ends, in the bytes that were moved to. */
  int position() {
    return (int) offset();
  }

  private long offset() {
    return bytesBefore + json.currentLocation().getByteOffset();
  }

  long line() {
    return linesBefore + json.currentLocation().getLineNr();
  }

  private @Nullable JsonToken nextElement() throws IOException {
    JsonToken token = json.nextToken();
    if (!started && token == JsonToken.START_ARRAY) {
      inArray = true;
      token = json.nextToken();
    }
    started = true;
    if (inArray && token == JsonToken.END_ARRAY) {
      if (json.nextToken() == null) {
        return null;
      }
      int line = json.currentTokenLocation().getLineNr();
      throw new OutfallException(
              ErrorCode.BAD_INPUT, "line " + line + " goes on after the array of rows has ended")
          .hint(JsonFaults.SHAPE);
    }
    return token;
  }

  private void readObject() throws IOException {
    inRow = true;
    text.clear();
    for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
      int cell = cellOf(key);
      int start = text.size();
      Row.Kind kind = readValue(json.nextToken());
      row.set(cell, kind, start, text.size());
    }
    row.locate(text.bytes(), 0);
    inRow = false;
  }

  private int cellOf(String key) throws IOException {
    Integer cell = cells.get(key);
    if (cell != null) {
      return cell;
    }
    // The copy is never used: it is how a key gets the checks that a value gets.
    copyToken(false);
    cells.put(key, names.size());
    names.add(key);
    return names.size() - 1;
  }

  private Row.Kind readValue(JsonToken token) throws IOException {
    if (token == JsonToken.VALUE_NULL) {
      return Row.Kind.NULL;
    }
    if (token.isStructStart()) {
      copyNested(token);
      return Row.Kind.NESTED;
    }
    copyToken(false);
    return token == JsonToken.VALUE_STRING ? Row.Kind.STRING : Row.Kind.LITERAL;
  }

  /** Copies token by token, so that numbers stay as they are written. */
  private void copyNested(JsonToken first) throws IOException {
    int depth = 0;
    boolean afterValue = false;
    for (JsonToken token = first; ; token = json.nextToken()) {
      if (afterValue && !token.isStructEnd()) {
        text.put(',');
      }
      boolean isKey = token == JsonToken.FIELD_NAME;
      copyToken(isKey || token == JsonToken.VALUE_STRING || isNonFinite(token));
      if (isKey) {
        text.put(':');
      } else if (token.isStructStart()) {
        depth++;
      } else if (token.isStructEnd() && --depth == 0) {
        return;
      }
      afterValue = !isKey && !token.isStructStart();
    }
  }

  private boolean isNonFinite(JsonToken token) throws IOException {
    return token == JsonToken.VALUE_NUMBER_FLOAT
        && JsonText.isNonFinite(
            json.getTextCharacters()[json.getTextOffset() + json.getTextLength() - 1]);
  }

  private void copyToken(boolean asString) throws IOException {
    char[] chars = json.getTextCharacters();
    int start = json.getTextOffset();
    if (!text.put(chars, start, start + json.getTextLength(), asString)) {
      throw new OutfallException(
              ErrorCode.BAD_ROW,
              "line " + row.line() + " holds half of a surrogate pair, which is not text")
          .hint("Complete or remove the escape between \\uD800 and \\uDFFF.");
    }
    if (text.size() > Row.MAX_BYTES) {
      throw row.tooLong();
    }
  }
}
