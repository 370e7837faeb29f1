package dev.outfall.postgres;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.jdbc.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.util.ServerErrorMessage;

/** Copies one resource's batches into its staging table or its own, each by a COPY of its own. */
final class Load {
  // The server holds each message whole, and can work on one while the next is on its way.
  private static final int MESSAGE_BYTES = 64 << 10;
  private static final Pattern LINE = Pattern.compile("\\D*(\\d+)(?:, column (.*))?");

  private final Target target;
  private final Stage stage;
  private final Optional<DirectCopy> direct;
  private final Consumer<Consumer<PgSession>> writers;
  private final Optional<KeyedRows> keyed;
  private final BatchEncoder encoder;
  private final LongAdder rows = new LongAdder();

  /** A direct copy runs on the given connection, and leaves the stage empty. */
  Load(
      Target target,
      Stage stage,
      Optional<DirectCopy> direct,
      Consumer<Consumer<PgSession>> committer,
      UnaryOperator<BatchEncoder> encoders) {
    this.direct = direct;
    writers = direct.isPresent() ? committer : stage.writers();
    this.target = target;
    this.stage = stage;
    keyed = target.keyed() ? Optional.of(new KeyedRows(target.policy())) : Optional.empty();
    encoder =
        encoders.apply(new CopyEncoder(direct.map(DirectCopy::types).orElse(stage.types()), keyed));
  }

  Optional<KeyedRows> keyed() {
    return keyed;
  }

  Optional<DirectCopy> direct() {
    return direct;
  }

  Target target() {
    return target;
  }

  Stage stage() {
    return stage;
  }

  long rows() {
    return rows.sum();
  }

  Receipt copy(Batch batch, EncodedBuffer buffer) {
    direct.ifPresent(copy -> copy.refuseCuts(batch));
    encoder.encode(batch, buffer);
    String sql =
        "COPY "
            + direct.map(DirectCopy::sql).orElse(stage.sql() + columnsOf(batch))
            + " FROM STDIN (FORMAT binary)";
    Receipt receipt = Receipt.of(batch, buffer.size());
    int crc;
    try {
      crc =
          buffer.sendTo(
              (bytes, offset, length) ->
                  writers.accept(
                      s -> rows.add(s.call(open -> send(open, sql, bytes, offset, length)))));
    } catch (OutfallException e) {
      throw e.code() == ErrorCode.BAD_ROW ? nameRow(e, batch) : e;
    }
    return receipt.withEncodedCrc(crc);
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
    String name = direct.isPresent() ? target.resource().name().name() : stage.name();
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
