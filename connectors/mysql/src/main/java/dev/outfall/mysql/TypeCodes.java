package dev.outfall.mysql;

import java.util.Optional;

/** The numbers by which the protocol and the log name types. */
final class TypeCodes {
  static final int TINY = 1;
  static final int SHORT = 2;
  static final int LONG = 3;
  static final int FLOAT = 4;
  static final int DOUBLE = 5;
  static final int NULL = 6;
  static final int TIMESTAMP = 7;
  static final int LONGLONG = 8;
  static final int INT24 = 9;
  static final int DATE = 10;
  static final int TIME = 11;
  static final int DATETIME = 12;
  static final int YEAR = 13;
  static final int VARCHAR = 15;
  static final int BIT = 16;
  static final int TIMESTAMP2 = 17;
  static final int DATETIME2 = 18;
  static final int TIME2 = 19;
  static final int VECTOR = 242;
  static final int JSON = 245;
  static final int DECIMAL = 246;
  static final int ENUM = 247;
  static final int SET = 248;
  static final int BLOB = 252;
  static final int VAR_STRING = 253;
  static final int STRING = 254;
  static final int GEOMETRY = 255;

  private TypeCodes() {}

  /** Returns the kind that a code names by itself, in a result and in the log alike. */
  static Optional<Kind> kind(int code) {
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
  static MysqlType string(boolean fixed, int bytes, Charsets.Collation collation) {
    return collation.isBinary()
        ? MysqlType.of(fixed ? Kind.BINARY : Kind.VARBINARY, bytes)
        : MysqlType.of(fixed ? Kind.CHAR : Kind.VARCHAR, bytes / collation.widest())
            .collated(collation.name());
  }

  /** Returns a long string, whose length takes some bytes. */
  static MysqlType longString(int width, Charsets.Collation collation) {
    Kind.Family family = collation.isBinary() ? Kind.Family.BYTES : Kind.Family.TEXT;
    return MysqlType.of(Kind.of(family, width), 0).collated(collation.name());
  }
}
