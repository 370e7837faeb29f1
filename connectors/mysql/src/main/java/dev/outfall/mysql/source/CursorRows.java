package dev.outfall.mysql.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.CursorFilter;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.SqlCursor;
import dev.outfall.jdbc.source.StableHash;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the rows of one poll, with what the cursor's filter needs of each. */
final class CursorRows extends SqlCursor {
  private final TableRows rows;
  private final MysqlColumn cursor;

  CursorRows(TableRows rows, MysqlColumn cursor) {
    super(rows, rows.forms().field(rows.name(), cursor));
    // Labels sort by their numbers, and compare as text.
    if (cursor.type().kind().hasLabels() || rows.forms().passesForText(rows.name(), cursor)) {
      throw CursorPoll.wrongType(rows.name(), cursor.name());
    }
    this.rows = rows;
    this.cursor = cursor;
  }

  @Override
  protected String literal(String value) {
    return Literals.of(cursor.type(), value);
  }

  /** The server would round a float that it prints. */
  @Override
  protected String text(String value) {
    return value;
  }

  /** IS NULL would also find the zero dates, which are read among the values. */
  @Override
  protected String isNull(String value) {
    return value + " <=> NULL";
  }

  @Override
  protected String storage() {
    return "(SELECT max(CAST(CREATE_TIME AS CHAR)) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = %s)"
        .formatted(Sql.literal(rows.name().name()));
  }

  @Override
  protected List<@Nullable String> firstRow(String sql) {
    return rows.snapshot().call(wire -> Literals.firstRow(wire, sql, rows.forms()));
  }

  @Override
  protected void select(
      String where, String marked, List<String> hashed, CursorFilter filter, RowWriter out) {
    Resource resource = rows.resource();
    int width = resource.fields().size();
    int[] columns = hashed.stream().mapToInt(resource::indexOf).toArray();
    // Only the server knows which texts are equal. Ranking costs it a copy of all rows, though.
    boolean collated = cursor.type().kind().collates();
    Ranks ranks = new Ranks(rows.forms(), resource.indexOf(cursor.name()));
    rows.select(
        rows.sql(", " + marked + (collated ? ", " + rank() : ""), where),
        out,
        result -> {
          ranks.take(result);
          return filter.accept(
              collated ? result.value(width + 1).unsigned(Long.BYTES) : ranks.rank,
              ranks.value,
              result.value(width).next() != 0,
              hash(result, columns));
        });
  }

  /** Counts the changes of the cursor from row to row. */
  private static final class Ranks {
    private final ValueForms forms;
    private final int place;
    private byte[] bytes = {};
    long rank;
    String value = "";

    Ranks(ValueForms forms, int place) {
      this.forms = forms;
      this.place = place;
    }

    void take(Result result) {
      if (result.length(place) < 0) {
        return;
      }
      Packet now = result.value(place);
      if (rank == 0 || !Arrays.equals(bytes, 0, bytes.length, now.bytes, now.at, now.end)) {
        bytes = now.take(result.length(place));
        value = requireNonNull(Literals.text(result, place, forms));
        rank++;
      }
    }
  }

  /** Each value counts so that widening its column leaves the hash as it was. */
  private long hash(Result result, int[] columns) {
    long hash = 0;
    for (int column : columns) {
      int length = result.length(column);
      hash = StableHash.add(hash, length < 0 ? 0 : 1);
      if (length >= 0) {
        hash = add(hash, result.columns().get(column).type(), result.value(column), length);
      }
    }
    return hash;
  }

  private long add(long hash, MysqlType type, Packet in, int length) {
    if (type.kind().family == Kind.Family.INTEGER) {
      return StableHash.add(hash, type.unsigned() ? in.unsigned(length) : in.signed(length));
    } else if (type.kind().collates() && !type.collation().startsWith("utf8")) {
      String text = rows.forms().charsets.text(in.take(length), type.charset());
      return StableHash.add(hash, text.getBytes(UTF_8));
    }
    return switch (type.kind()) {
      case FLOAT ->
          StableHash.add(
              hash, Double.doubleToLongBits(Float.intBitsToFloat((int) in.signed(length))));
      case DOUBLE -> StableHash.add(hash, in.signed(length));
      case BIT -> StableHash.add(hash, in.bigEndian(length));
      case DECIMAL -> {
        BigDecimal number = new BigDecimal(in.text(length)).stripTrailingZeros();
        yield number.scale() <= 0 && number.toBigInteger().bitLength() <= Long.SIZE
            ? StableHash.add(hash, number.longValue())
            : StableHash.add(hash, number.toString().getBytes(UTF_8));
      }
      default -> StableHash.add(hash, in.bytes, in.at, length);
    };
  }
}
