package dev.outfall.mysql.source;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Decodes the rows of a {@link Result} straight into columns. */
final class ResultDecoder {
  private static final int SECONDS_PER_DAY = 86_400;

  private final Result result;
  private final RowWriter out;
  private final ValueForms forms;
  private final MysqlType[] types;
  private final ValueWriter[] writers;

  /** The result's first columns are those of the resource. */
  ResultDecoder(Result result, Resource resource, ValueForms forms, RowWriter out) {
    this.result = result;
    this.out = out;
    this.forms = forms;
    int count = resource.fields().size();
    types =
        result.columns().stream().limit(count).map(ResultColumn::type).toArray(MysqlType[]::new);
    writers = new ValueWriter[count];
    Arrays.setAll(writers, i -> forms.writer(out.column(i), types[i]));
  }

  void writeRow() {
    out.begin();
    try {
      for (int i = 0; i < writers.length; i++) {
        put(result, i, types[i], writers[i]);
      }
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW || !out.toleratesBadRows()) {
        throw e;
      }
      List<@Nullable Object> values = new ArrayList<>();
      for (int i = 0; i < writers.length; i++) {
        values.add(value(result, i, writers[i].out.field(), forms));
      }
      out.reject(values, e);
      return;
    }
    out.end();
  }

  /**
   * Is slow. A value that does not fit is given as the server would print it, or in hexadecimal.
   */
  static @Nullable Object value(Result result, int column, Field field, ValueForms forms) {
    MysqlType type = result.columns().get(column).type();
    return ColumnBuilder.valueOf(
        field,
        one -> put(result, column, type, forms.writer(one, type)),
        () -> {
          Packet bytes = result.value(column);
          return type.kind().isDate()
              ? String.valueOf(value(result, column, ColumnType.TEXT.field("", true), forms))
              : "\\x" + HexFormat.of().formatHex(bytes.bytes, bytes.at, bytes.end);
        });
  }

  private static void put(Result result, int column, MysqlType type, ValueWriter to) {
    byte[] row = result.row();
    int at = result.start(column);
    int length = result.length(column);
    if (length < 0) {
      to.out.putNull();
      return;
    }
    switch (type.kind()) {
      case TINYINT, SMALLINT, MEDIUMINT, INT, BIGINT, YEAR -> {
        if (type.unsigned()) {
          to.unsigned(result.value(column).unsigned(length));
        } else {
          to.out.putLong(result.value(column).signed(length));
        }
      }
      case FLOAT, DOUBLE -> to.out.putBits(result.value(column).signed(length));
      case DECIMAL -> to.decimal(row, at, length);
      case BIT -> to.unsigned(result.value(column).bigEndian(length));
      case DATE, DATETIME, TIMESTAMP -> putMoment(result.value(column), to);
      case TIME -> putTime(result.value(column), to);
      case UUID -> to.out.put(UUID.fromString(result.value(column).text(length)));
      default -> {
        if (type.kind().holdsBytes() && to.out.type() == ColumnType.BINARY) {
          to.out.putBytes(row, at, length);
        } else {
          to.text(row, at, length);
        }
      }
    }
  }

  /** The server leaves out the last parts where they are zero. */
  private static void putMoment(Packet in, ValueWriter to) {
    if (in.hasMore()) {
      to.moment((int) in.unsigned(2), in.next(), in.next(), seconds(in), micros(in));
    } else {
      to.moment(0, 0, 0, 0, 0);
    }
  }

  private static void putTime(Packet in, ValueWriter to) {
    boolean negative = in.hasMore() && in.next() != 0;
    int days = in.hasMore() ? (int) in.unsigned(4) : 0;
    to.time(negative, days * SECONDS_PER_DAY + seconds(in), micros(in));
  }

  private static int seconds(Packet in) {
    return in.hasMore() ? (in.next() * 60 + in.next()) * 60 + in.next() : 0;
  }

  private static int micros(Packet in) {
    return in.hasMore() ? (int) in.unsigned(4) : 0;
  }
}
