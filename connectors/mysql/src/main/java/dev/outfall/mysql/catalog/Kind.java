package dev.outfall.mysql.catalog;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** MySQL's and MariaDB's types, without their sizes. */
public enum Kind {
  TINYINT(Family.INTEGER, 1, "int1", "bool", "boolean"),
  SMALLINT(Family.INTEGER, 2, "int2"),
  MEDIUMINT(Family.INTEGER, 3, "int3", "middleint"),
  INT(Family.INTEGER, 4, "int4", "integer"),
  BIGINT(Family.INTEGER, 8, "int8"),
  DECIMAL(Family.DECIMAL, 0, "dec", "numeric", "fixed"),
  FLOAT(Family.FLOAT, 4, "float4"),
  DOUBLE(Family.FLOAT, 8, "float8"),
  BIT(Family.BIT, 0),
  YEAR(Family.YEAR, 1),
  DATE(Family.MOMENT, 0),
  DATETIME(Family.MOMENT, 0),
  TIMESTAMP(Family.MOMENT, 0),
  TIME(Family.TIME, 0),
  CHAR(Family.TEXT, 0),
  VARCHAR(Family.TEXT, 0),
  TINYTEXT(Family.TEXT, 1),
  TEXT(Family.TEXT, 2),
  MEDIUMTEXT(Family.TEXT, 3),
  LONGTEXT(Family.TEXT, 4),
  ENUM(Family.LABELS, 0),
  SET(Family.LABELS, 0),
  BINARY(Family.BYTES, 0),
  VARBINARY(Family.BYTES, 0),
  TINYBLOB(Family.BYTES, 1),
  BLOB(Family.BYTES, 2),
  MEDIUMBLOB(Family.BYTES, 3),
  LONGBLOB(Family.BYTES, 4),
  GEOMETRY(
      Family.OPAQUE,
      4,
      "point",
      "linestring",
      "polygon",
      "multipoint",
      "multilinestring",
      "multipolygon",
      "geometrycollection",
      "geomcollection"),
  VECTOR(Family.OPAQUE, 4),
  JSON(Family.JSON, 0),
  UUID(Family.PRINTED, 16),
  INET4(Family.PRINTED, 4),
  INET6(Family.PRINTED, 16);

  /** The kinds whose values are checked and written alike. */
  public enum Family {
    INTEGER,
    YEAR,
    BIT,
    DECIMAL,
    FLOAT,
    TEXT,
    LABELS,
    JSON,
    BYTES,
    /** Bytes in a format of the server's own. */
    OPAQUE,
    MOMENT,
    TIME,
    /** Stored as bytes, and read and written as text. */
    PRINTED
  }

  private static final Map<String, Kind> BY_NAME = new HashMap<>();

  static {
    for (Kind kind : values()) {
      BY_NAME.put(kind.toString(), kind);
      kind.aliases.forEach(alias -> BY_NAME.put(alias, kind));
    }
  }

  public final Family family;

  /** The bytes of a value; for the long strings, of its length. */
  public final int width;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<String> aliases;

  Kind(Family family, int width, String... aliases) {
    this.family = family;
    this.width = width;
    this.aliases = List.of(aliases);
  }

  public static Optional<Kind> named(String word) {
    return Optional.ofNullable(BY_NAME.get(word.toLowerCase(Locale.ROOT)));
  }

  /** Returns the integer, or the long string, of some width. */
  static Kind of(Family family, int width) {
    return Stream.of(values())
        .filter(kind -> kind.family == family && kind.width == width)
        .findFirst()
        .orElseThrow();
  }

  public boolean isDate() {
    return family == Family.MOMENT;
  }

  public boolean hasLabels() {
    return family == Family.LABELS;
  }

  /** Whether it compares under a collation. */
  public boolean collates() {
    return family == Family.TEXT || hasLabels();
  }

  public boolean holdsBytes() {
    return family == Family.BYTES || family == Family.OPAQUE;
  }

  public boolean hasLength() {
    return this == CHAR || this == VARCHAR || this == BINARY || this == VARBINARY;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
