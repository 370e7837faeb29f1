package dev.outfall.formats;

import static dev.outfall.formats.JsonValueWriter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import java.util.Optional;

/** Encodes each row as one JSON object on a line of its own. */
public final class JsonLines implements BatchEncoder {
  private final byte[] opening;
  private final byte[][] keys;

  /**
   * Makes the encoder of one resource.
   *
   * @param tableField the name of a first member that holds the resource's name, if one is wanted
   */
  public JsonLines(Resource resource, Optional<String> tableField) {
    if (tableField.isPresent() && resource.indexOf(tableField.get()) >= 0) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "it already has a column \"" + tableField.get() + "\"")
          .hint("Choose another field for the table's name.");
    }
    String label =
        tableField.map(field -> quote(field) + ":" + quote(resource.name().toString())).orElse("");
    opening = ("{" + label).getBytes(UTF_8);
    keys = new byte[resource.fields().size()][];
    for (int i = 0; i < keys.length; i++) {
      String comma = i > 0 || tableField.isPresent() ? "," : "";
      keys[i] = (comma + quote(resource.fields().get(i).getName()) + ":").getBytes(UTF_8);
    }
  }

  @Override
  public void encode(Batch batch, EncodedBuffer out) {
    Column[] columns = batch.columns().toArray(Column[]::new);
    for (int row = 0; row < batch.rowCount(); row++) {
      encodeRow(columns, row, out);
      out.putByte('\n');
      out.endRow();
    }
    out.seal();
  }

  /** Appends one row's object, without a line end. */
  public void encodeRow(Column[] columns, int row, EncodedBuffer out) {
    out.put(opening, 0, opening.length);
    for (int i = 0; i < columns.length; i++) {
      out.put(keys[i], 0, keys[i].length);
      JsonValueWriter.write(columns[i], row, out);
    }
    out.putByte('}');
  }
}
