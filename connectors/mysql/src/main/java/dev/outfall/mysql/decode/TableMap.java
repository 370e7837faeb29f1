package dev.outfall.mysql.decode;

import dev.outfall.jdbc.log.Logs;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.catalog.TypeCodes;
import dev.outfall.mysql.client.Packet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Reads the event in which the log describes a table's columns. Unless binlog_row_metadata is FULL,
 * it lacks their names and labels, and on MariaDB their signs and collations too.
 */
public final class TableMap {
  /** The name of a column past those that are known. Both servers put their hidden ones last. */
  public static final String UNNAMED = "";

  private static final int SIGNS = 1;
  private static final int USUAL_COLLATION = 2;
  private static final int COLLATIONS = 3;
  private static final int NAMES = 4;
  private static final int SET_LABELS = 5;
  private static final int ENUM_LABELS = 6;
  private static final int USUAL_LABEL_COLLATION = 10;
  private static final int LABEL_COLLATIONS = 11;
  private static final int LONGEST_SHORT_STRING = 255;

  private final Charsets charsets;
  private final boolean mariadb;
  private final Packet sizes;
  private final Map<Integer, Packet> extras = new HashMap<>();
  private int numbers;
  private int strings;
  private int labelled;
  // What is known otherwise of the column that is being read.
  private MysqlType known = MysqlType.of(Kind.BLOB, 0);

  private TableMap(Charsets charsets, boolean mariadb, Packet sizes) {
    this.charsets = charsets;
    this.mariadb = mariadb;
    this.sizes = sizes;
  }

  /**
   * Takes what follows the table's name, and the columns that the table is known to have there.
   *
   * @return nothing if the log does not name its columns, and they are not those
   */
  public static Optional<List<LoggedColumn>> read(
      Packet in, List<MysqlColumn> known, Charsets charsets, boolean mariadb) {
    int count = in.packed();
    Packet codes = in.slice(count);
    TableMap map = new TableMap(charsets, mariadb, in.slice(in.packed()));
    int nullable = in.slice((count + 7) / 8).at;
    while (in.hasMore()) {
      map.extras.put(in.next(), in.slice(in.packed()));
    }
    Packet names = map.extras.get(NAMES);
    List<LoggedColumn> columns = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      if (names != null) {
        columns.add(map.column(names.text(names.packed()), codes.next(), in.bit(nullable, i)));
      } else if (i < known.size()) {
        map.known = known.get(i).type();
        columns.add(map.column(known.get(i).name(), codes.next(), in.bit(nullable, i)));
      } else {
        map.known = MysqlType.of(Kind.BLOB, 0);
        columns.add(map.column(UNNAMED, codes.next(), in.bit(nullable, i)));
      }
    }
    boolean fits =
        names != null
            || (count >= known.size()
                && IntStream.range(0, known.size())
                    .allMatch(
                        i -> isStoredAs(known.get(i).type(), columns.get(i).column().type())));
    return fits ? Optional.of(columns) : Optional.empty();
  }

  /** Whether a type is the one that the log has, which for MariaDB's own is their storage. */
  public static boolean isStoredAs(MysqlType own, MysqlType sent) {
    return switch (own.kind()) {
      case JSON -> sent.kind() == Kind.JSON || sent.kind() == Kind.LONGTEXT;
      case UUID, INET4, INET6 -> sent.equals(MysqlType.of(Kind.BINARY, own.kind().width));
      case VECTOR -> sent.kind().holdsBytes();
      default -> own.covers(sent) && (!sent.kind().hasLabels() || !sent.labels().isEmpty());
    };
  }

  private record Form(MysqlType type, int width, boolean prefixed) {}

  private LoggedColumn column(String name, int code, boolean nullable) {
    Form form =
        switch (code) {
          case TypeCodes.TINY,
              TypeCodes.SHORT,
              TypeCodes.INT24,
              TypeCodes.LONG,
              TypeCodes.LONGLONG -> {
            Kind kind = TypeCodes.kind(code).orElseThrow();
            yield new Form(new MysqlType(kind, 0, 0, unsigned(), List.of(), ""), kind.width, false);
          }
          case TypeCodes.FLOAT, TypeCodes.DOUBLE, TypeCodes.YEAR -> {
            Kind kind = TypeCodes.kind(code).orElseThrow();
            sizes.skip(kind == Kind.YEAR ? 0 : 1);
            numbers++;
            yield new Form(MysqlType.of(kind, 0), kind.width, false);
          }
          case TypeCodes.DECIMAL -> {
            numbers++;
            MysqlType type =
                new MysqlType(Kind.DECIMAL, sizes.next(), sizes.next(), false, List.of(), "");
            yield new Form(type, PackedDecimal.width(type.size(), type.scale()), false);
          }
          case TypeCodes.BIT -> {
            int bits = sizes.next() + Byte.SIZE * sizes.next();
            yield new Form(MysqlType.of(Kind.BIT, bits), (bits + 7) / 8, false);
          }
          case TypeCodes.DATE -> new Form(MysqlType.of(Kind.DATE, 0), 3, false);
          case TypeCodes.TIME2 -> clock(Kind.TIME, 3);
          case TypeCodes.TIMESTAMP2 -> clock(Kind.TIMESTAMP, 4);
          case TypeCodes.DATETIME2 -> clock(Kind.DATETIME, 5);
          case TypeCodes.VARCHAR -> string(false, (int) sizes.unsigned(2));
          case TypeCodes.STRING -> fixedString();
          case TypeCodes.BLOB, TypeCodes.VECTOR -> {
            int width = sizes.next();
            yield new Form(TypeCodes.longString(width, collation()), width, true);
          }
          case TypeCodes.JSON, TypeCodes.GEOMETRY -> {
            strings += mariadb && code == TypeCodes.GEOMETRY ? 1 : 0;
            yield new Form(MysqlType.of(TypeCodes.kind(code).orElseThrow(), 0), sizes.next(), true);
          }
          default ->
              throw Logs.broken(
                  "the log has column \"%s\" in the form %d, as a compressed one or a time from before MySQL 5.6, which ALTER TABLE can change"
                      .formatted(name, code));
        };
    return new LoggedColumn(new MysqlColumn(name, form.type, nullable), form.width, form.prefixed);
  }

  private Form clock(Kind kind, int whole) {
    int digits = sizes.next();
    return new Form(MysqlType.of(kind, digits), whole + (digits + 1) / 2, false);
  }

  private Form string(boolean fixed, int bytes) {
    return new Form(
        TypeCodes.string(fixed, bytes, collation()), bytes > LONGEST_SHORT_STRING ? 2 : 1, true);
  }

  /** Its first byte is the true type, with two bits of the length folded in. */
  private Form fixedString() {
    int real = sizes.next();
    int length = sizes.next() | ((real & 0x30) ^ 0x30) << 4;
    if (real != TypeCodes.ENUM && real != TypeCodes.SET) {
      return string(true, length);
    }
    String collation = collation(USUAL_LABEL_COLLATION, LABEL_COLLATIONS, labelled++).name();
    Packet in = extras.get(real == TypeCodes.ENUM ? ENUM_LABELS : SET_LABELS);
    List<String> labels = new ArrayList<>(in == null ? known.labels() : List.of());
    for (int left = in == null ? 0 : in.packed(); in != null && left > 0; left--) {
      labels.add(charsets.text(in.take(in.packed()), Charsets.ofCollation(collation)));
    }
    Kind kind = real == TypeCodes.ENUM ? Kind.ENUM : Kind.SET;
    return new Form(new MysqlType(kind, 0, 0, false, labels, collation), length, false);
  }

  /** This bitmap begins with each byte's highest bit. */
  private boolean unsigned() {
    Packet signs = extras.get(SIGNS);
    return signs == null ? known.unsigned() : signs.bit(signs.at, numbers++ ^ 7);
  }

  private Charsets.Collation collation() {
    return collation(USUAL_COLLATION, COLLATIONS, strings++);
  }

  /** The log lists either each column's, or the usual one and then the exceptions. */
  private Charsets.Collation collation(int usual, int each, int index) {
    Packet list = extras.get(extras.containsKey(usual) ? usual : each);
    if (list == null) {
      return charsets.collation(known);
    }
    Packet in = new Packet(list.bytes, list.at, list.end);
    int id = in.packed();
    if (extras.containsKey(usual)) {
      while (in.hasMore()) {
        boolean own = in.packed() == index;
        int other = in.packed();
        id = own ? other : id;
      }
    } else {
      for (int i = 0; i < index; i++) {
        id = in.packed();
      }
    }
    return charsets.collation(id);
  }
}
