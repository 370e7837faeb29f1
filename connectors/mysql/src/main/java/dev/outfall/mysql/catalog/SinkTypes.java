package dev.outfall.mysql.catalog;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.sink.Preview;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Maps the types in which rows travel to the server's, and back. */
public final class SinkTypes {
  private static final int LONGEST_VARCHAR = 16_000;

  private final boolean mariadb;
  private final Supplier<List<String>> listCollations;
  private @Nullable Set<String> collations;

  /** Takes the server's collations lazily, since only a copy between two of its kind needs them. */
  public SinkTypes(boolean mariadb, Supplier<List<String>> listCollations) {
    this.mariadb = mariadb;
    this.listCollations = listCollations;
  }

  public static List<String> collationsOf(MysqlSession session) {
    // MariaDB lists its newer collations once for all character sets, unless it is asked this way.
    return session.query(
        "SELECT * FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY",
        row -> row.getString(row.getMetaData().getColumnCount() > 2 ? 3 : 1));
  }

  /** Returns the collation under which only equal text is equal, trailing spaces included. */
  public String exactCollation() {
    return mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
  }

  /** Returns the source's own type if this server has it. */
  public Optional<Declared> own(Field field) {
    return MysqlType.NOTE
        .of(field)
        .flatMap(Declared::parse)
        .filter(type -> mariadb || type.family() != Kind.Family.PRINTED)
        .filter(
            type -> !type.is(Kind.VECTOR) && (!type.is(Kind.DECIMAL) || takesScale(type.number(1))))
        .map(type -> type.collates() ? type.collated(available(type)) : type);
  }

  /** Returns a type that loses nothing of a field's values. */
  public Declared natural(Field field) {
    Declared text = Declared.of(Kind.LONGTEXT);
    Declared type =
        switch (ColumnType.of(field)) {
          case BOOLEAN -> Declared.of(Kind.TINYINT, 1);
          case INT16 -> Declared.of(Kind.SMALLINT);
          case INT32 -> Declared.of(Kind.INT);
          case INT64 -> Declared.of(Kind.BIGINT);
          case FLOAT32 -> Declared.of(Kind.FLOAT);
          case FLOAT64 -> Declared.of(Kind.DOUBLE);
          case DECIMAL ->
              field.getType() instanceof ArrowType.Decimal d && takesScale(d.getScale())
                  ? Declared.of(Kind.DECIMAL, d.getPrecision(), d.getScale())
                  : Declared.of(Kind.VARCHAR, ColumnType.MAX_PRECISION + 3);
          case TEXT ->
              FieldNote.MAX_LENGTH
                  .of(field)
                  .filter(length -> length.matches("[0-9]{1,5}"))
                  .map(Integer::valueOf)
                  .filter(length -> length <= LONGEST_VARCHAR)
                  .map(length -> Declared.of(Kind.VARCHAR, length))
                  .orElse(text);
          // MySQL's JSON would rewrite a value, and MariaDB's refuses one that is nested deeply.
          case NUMBER, JSON -> text;
          case BINARY -> Declared.of(Kind.LONGBLOB);
          case LIST, STRUCT, MAP -> throw Nesting.undeclared();
          case UUID -> Declared.of(Kind.CHAR, 36);
          case DATE -> Declared.of(Kind.DATE);
          case TIME -> Declared.of(Kind.TIME, 6);
          // A TIMESTAMP holds only the years from 1970 to 2038.
          case TIMESTAMP, INSTANT -> Declared.of(Kind.DATETIME, 6);
        };
    return type.collated(exactCollation());
  }

  /** Returns what {@code plan} shows for a field that is stored as a type. */
  public static Preview.Form form(Field field, Declared type) {
    ColumnType kind = ColumnType.of(field);
    if (kind == ColumnType.BOOLEAN && type.family() == Kind.Family.INTEGER) {
      return Preview.Form.of(type.bare(), "0 or 1");
    } else if (kind == ColumnType.INSTANT && type.is(Kind.DATETIME)) {
      return Preview.Form.of(type.bare(), "a time in UTC");
    }
    return kind != ColumnType.TEXT && type.collates()
        ? Preview.Form.of(type.bare(), "text")
        : Preview.Form.of(type.bare());
  }

  /** Returns the field that holds a column's values. */
  static Field field(StoredTable.Attribute column) {
    Declared type = column.type();
    if (column.printed().equals("tinyint(1)")) {
      // It may mean a boolean or a number, so the file's own values decide.
      return FieldNote.BOOLEAN_OR_INTEGER.on(
          Field.nullable(column.name(), ArrowType.Null.INSTANCE), "true");
    }
    ColumnType kind =
        switch (type.family()) {
          case INTEGER -> type.valueBits() < 64 ? ColumnType.INT64 : ColumnType.NUMBER;
          case YEAR -> ColumnType.INT16;
          case BIT -> ColumnType.NUMBER;
          case DECIMAL ->
              ColumnType.isDecimal(type.number(0), type.number(1))
                  ? ColumnType.DECIMAL
                  : ColumnType.NUMBER;
          case FLOAT -> type.is(Kind.FLOAT) ? ColumnType.FLOAT32 : ColumnType.FLOAT64;
          case JSON -> ColumnType.JSON;
          case BYTES, OPAQUE -> ColumnType.BINARY;
          case MOMENT ->
              type.is(Kind.DATE)
                  ? ColumnType.DATE
                  : type.is(Kind.TIMESTAMP) || column.utc()
                      ? ColumnType.INSTANT
                      : ColumnType.TIMESTAMP;
          case TEXT ->
              column.comment().equals(StoredTable.JSON_ARRAY) ? ColumnType.JSON : ColumnType.TEXT;
          case LABELS, TIME, PRINTED -> type.is(Kind.UUID) ? ColumnType.UUID : ColumnType.TEXT;
        };
    Field field =
        kind == ColumnType.DECIMAL
            ? ColumnType.decimal(column.name(), type.number(0), type.number(1), column.nullable())
            : kind.field(column.name(), column.nullable());
    if (type.is(Kind.CHAR) || type.is(Kind.VARCHAR)) {
      field = FieldNote.MAX_LENGTH.on(field, Integer.toString(type.number(0)));
    }
    return MysqlType.NOTE.on(field, MysqlType.of(type).toString());
  }

  private boolean takesScale(int scale) {
    return scale <= (mariadb ? 38 : 30);
  }

  /** Falls back to a collation that tells apart all that the source's did. */
  private synchronized String available(Declared type) {
    if (collations == null) {
      collations = Set.copyOf(listCollations.get());
    }
    String charset = type.charset();
    boolean pads = !charset.equals("utf8mb4") && !type.collation().contains("nopad");
    return Stream.of(type.collation(), charset + "_nopad_bin", pads ? charset + "_bin" : "")
        .filter(collations::contains)
        .findFirst()
        .orElse(exactCollation());
  }
}
