package dev.outfall.mysql.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import dev.outfall.jdbc.source.CursorTable;
import dev.outfall.jdbc.source.CursorWindow;
import dev.outfall.jdbc.source.StableHash;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the rows of one poll, with what the cursor's window needs of each. */
record CursorRows(TableRows rows, MysqlColumn cursor) implements CursorTable.Dialect {
  @Override
  public Resource resource() {
    return rows.resource();
  }

  @Override
  public CursorRows withOnly(Set<String> columns) {
    return new CursorRows(rows.withOnly(columns), cursor);
  }

  @Override
  public String literal(String value) {
    return Literals.of(cursor.type(), value);
  }

  @Override
  public void readNulls(String where, CursorWindow window, RowWriter out) {
    rows.select(rows.sql("", where), out, result -> window.accept(0, null, true, 0));
  }

  @Override
  public void read(
      String where, String marked, List<String> hashed, CursorWindow window, RowWriter out) {
    Resource resource = rows.resource();
    int width = resource.fields().size();
    int place = resource.indexOf(cursor.name());
    int[] columns = hashed.stream().mapToInt(resource::indexOf).toArray();
    // Only the server knows which texts are equal. Ranking costs it a copy of all rows, though.
    boolean collated = cursor.type().kind().collates();
    String rank = ", DENSE_RANK() OVER (ORDER BY " + CursorTable.column(cursor.name()) + ")";
    Ranks ranks = new Ranks(rows.forms(), place);
    rows.select(
        rows.sql(", " + marked + (collated ? rank : ""), where),
        out,
        result -> {
          ranks.take(result);
          return window.accept(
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
    @Nullable String value;

    Ranks(ValueForms forms, int place) {
      this.forms = forms;
      this.place = place;
    }

    void take(Result result) {
      Packet now = result.value(place);
      if (rank == 0 || !Arrays.equals(bytes, 0, bytes.length, now.bytes, now.at, now.end)) {
        bytes = now.take(result.length(place));
        value = Literals.text(result, place, forms);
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
