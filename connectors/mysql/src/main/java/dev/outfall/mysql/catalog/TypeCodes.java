package dev.outfall.mysql.catalog;

import java.util.Optional;

/** The numbers by which the protocol and the log name types. */
public final class TypeCodes {
  public static final int TINY = 1;
  public static final int SHORT = 2;
  public static final int LONG = 3;
  public static final int FLOAT = 4;
  public static final int DOUBLE = 5;
  public static final int NULL = 6;
  public static final int TIMESTAMP = 7;
  public static final int LONGLONG = 8;
  public static final int INT24 = 9;
  public static final int DATE = 10;
  public static final int TIME = 11;
  public static final int DATETIME = 12;
  public static final int YEAR = 13;
  public static final int VARCHAR = 15;
  public static final int BIT = 16;
  public static final int TIMESTAMP2 = 17;
  public static final int DATETIME2 = 18;
  public static final int TIME2 = 19;
  public static final int VECTOR = 242;
  public static final int JSON = 245;
  public static final int DECIMAL = 246;
  public static final int ENUM = 247;
  public static final int SET = 248;
  public static final int BLOB = 252;
  public static final int VAR_STRING = 253;
  public static final int STRING = 254;
  public static final int GEOMETRY = 255;

  private TypeCodes() {}

  /** Returns the kind that a code names by itself, in a result and in the log alike. */
  public static Optional<Kind> kind(int code) {
    return Optional.ofNullable(
        switch (code) {
          case TINY -> Kind.TINYINT;
          case SHORT -> Kind.SMALLINT;
          case INT24 -> Kind.MEDIUMINT;
          case LONG -> Kind.INT;
          case LONGLONG -> Kind.BIGINT;
          case FLOAT -> Kind.FLOAT;
          case DOUBLE -> Kind.DOUBLE;
          case YEAR -> Kind.YEAR;
          case DATE -> Kind.DATE;
          case JSON -> Kind.JSON;
          case GEOMETRY -> Kind.GEOMETRY;
          case VECTOR -> Kind.LONGBLOB;
          default -> null;
        });
  }

  /** Returns a string of some bytes, as text or not according to its collation. */
  public static MysqlType string(boolean fixed, int bytes, Charsets.Collation collation) {
    return collation.isBinary()
        ? MysqlType.of(fixed ? Kind.BINARY : Kind.VARBINARY, bytes)
        : MysqlType.of(fixed ? Kind.CHAR : Kind.VARCHAR, bytes / collation.widest())
            .collated(collation.name());
  }

  /** Returns a long string, whose length takes some bytes. */
  public static MysqlType longString(int width, Charsets.Collation collation) {
    Kind.Family family = collation.isBinary() ? Kind.Family.BYTES : Kind.Family.TEXT;
    return MysqlType.of(Kind.of(family, width), 0).collated(collation.name());
  }
}
