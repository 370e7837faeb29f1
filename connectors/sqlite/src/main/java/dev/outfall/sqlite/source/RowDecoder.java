package dev.outfall.sqlite.source;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.StoredTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Writes stored rows in the types of a resource. */
final class RowDecoder {
  private static final int LONGEST_SHOWN_KEY = 80;

  // Its text is asked for last, since that converts the cell. No valid text equals this.
  private static final String UNREAD = "\uD800";

  private final Resource resource;
  private final Decoder[] decoders;

  RowDecoder(Resource resource, StoredTable table) {
    this.resource = resource;
    decoders = new Decoder[resource.fields().size()];
    Arrays.setAll(
        decoders,
        i -> new Decoder(resource.fields().get(i), Affinity.of(table.columns().get(i).declared())));
  }

  void write(Cursor row, RowWriter out) throws SQLException {
    out.begin();
    try {
      for (int i = 0; i < decoders.length; i++) {
        row.load(i);
        decoders[i].read(row, out.column(i));
      }
    } catch (OutfallException e) {
      OutfallException error =
          new OutfallException(e.code(), "in " + name(row) + ", " + e.reason(), e)
              .hint("Mend the value, or leave it out or cast it to BLOB with --query.");
      if (e.code() != ErrorCode.BAD_ROW || !out.toleratesBadRows()) {
        throw error;
      }
      out.reject(values(row), error);
      return;
    }
    out.end();
  }

  private List<@Nullable Object> values(Cursor row) throws SQLException {
    List<@Nullable Object> values = new ArrayList<>();
    for (int i = 0; i < decoders.length; i++) {
      Decoder decoder = decoders[i];
      row.load(i);
      Object value =
          ColumnBuilder.valueOf(
              resource.fields().get(i), one -> decoder.read(row, one), () -> UNREAD);
      values.add(UNREAD.equals(value) ? row.text() : value);
    }
    return values;
  }

  private String name(Cursor row) throws SQLException {
    StringJoiner key = new StringJoiner(", ", "the row with ", "");
    for (String column : resource.key()) {
      row.load(resource.indexOf(column));
      String text = row.text();
      key.add(column + "=" + text.substring(0, Math.min(text.length(), LONGEST_SHOWN_KEY)));
    }
    return key.setEmptyValue("row " + row.number()).toString();
  }
}
