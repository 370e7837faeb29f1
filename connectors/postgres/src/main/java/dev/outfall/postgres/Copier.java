package dev.outfall.postgres;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.jdbc.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.util.ServerErrorMessage;

/** Copies one resource's batches into its staging table or its own, each by a COPY of its own. */
final class Copier {
  // The server holds each message whole, and can work on one while the next is on its way.
  private static final int MESSAGE_BYTES = 64 << 10;
  private static final Pattern LINE = Pattern.compile("\\D*(\\d+)(?:, column (.*))?");

  private final Load load;
  private final Target target;
  private final List<String> types;
  private final Consumer<Consumer<PgSession>> sessions;
  private final BatchEncoder encoder;

  /** Takes what runs work on a connection that sees the table. */
  Copier(Load load, Consumer<Consumer<PgSession>> sessions, UnaryOperator<BatchEncoder> encoders) {
    this.load = load;
    this.sessions = sessions;
    target = load.target();
    types = load.direct().map(DirectCopy::types).orElse(load.stage().types());
    encoder = encoders.apply(new CopyEncoder(types, load.keyed()));
  }

  Load load() {
    return load;
  }

  Receipt copy(Batch batch, EncodedBuffer buffer) {
    refuseCuts(batch);
    buffer.clear();
    encoder.encode(batch, buffer);
    String sql =
        "COPY "
            + load.direct().map(DirectCopy::sql).orElse(load.stage().sql() + columnsOf(batch))
            + " FROM STDIN (FORMAT binary)";
    Receipt receipt = Receipt.of(batch, buffer.size());
    try {
      return receipt.withEncodedCrc(
          buffer.sendTo(
              (bytes, offset, length) ->
                  sessions.accept(
                      s ->
                          load.count()
                              .add(s.call(open -> send(open, sql, bytes, offset, length))))));
    } catch (OutfallException e) {
      throw e.code() == ErrorCode.BAD_ROW ? nameRow(e, batch) : e;
    }
  }

  /** Refuses text that is too long for a varchar, which would drop trailing spaces in silence. */
  private void refuseCuts(Batch batch) {
    for (int i = 0; i < types.size(); i++) {
      Column column = batch.columns().get(i);
      int most = column.type() == ColumnType.TEXT ? PgTypes.maxLength(types.get(i)) : 0;
      for (int row = 0; most > 0 && row < column.size(); row++) {
        if (column.length(row) > most
            && !column.isNull(row)
            && column.getString(row).codePoints().count() > most) {
          throw batch.badRow(
              row, "column \"%s\" is too long for %s".formatted(column.name(), types.get(i)));
        }
      }
    }
  }

  /** Most batches leave out the columns for values that were not sent. */
  private String columnsOf(Batch batch) {
    return target.merges() && !KeyedRows.hasUnsent(batch)
        ? " (" + Sql.list(target.columns()) + ", " + KeyedRows.BATCH + ", " + KeyedRows.GONE + ")"
        : "";
  }

  private long send(Connection connection, String sql, byte[] bytes, int offset, int length)
      throws SQLException {
    CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
    for (int done = 0; done < length; done += MESSAGE_BYTES) {
      copy.writeToCopy(bytes, offset + done, Math.min(MESSAGE_BYTES, length - done));
    }
    return copy.endCopy();
  }

  /** The server says "COPY table, line 7, column name", in the language that it is set to. */
  private OutfallException nameRow(OutfallException error, Batch batch) {
    String where = PgErrors.serverMessage(error).map(ServerErrorMessage::getWhere).orElse("");
    String name =
        load.direct().isPresent() ? target.resource().name().name() : load.stage().table().name();
    int table = where.lastIndexOf(" " + name + ",");
    Matcher line = LINE.matcher(table < 0 ? "" : where.substring(table + name.length() + 1));
    if (!line.lookingAt()) {
      return error;
    }
    String subject = line.group(2) == null ? "a value" : "column \"" + line.group(2) + "\"";
    String reason =
        error.reason().endsWith(": 0x00")
            ? " holds a NUL byte, which PostgreSQL's text cannot"
            : " is refused: " + error.reason();
    return batch.badRow(Integer.parseInt(line.group(1)) - 1, subject + reason);
  }
}
