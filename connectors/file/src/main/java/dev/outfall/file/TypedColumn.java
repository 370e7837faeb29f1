package dev.outfall.file;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.formats.text.CellParser;
import dev.outfall.formats.text.ColumnProfile;
import dev.outfall.formats.text.Conventions;
import dev.outfall.formats.text.Notation;
import dev.outfall.formats.text.Row;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** A column, and who chose its type. */
record TypedColumn(Field field, Origin origin, Notation notation) {
  enum Origin {
    INFERRED,
    SAMPLED,
    /** Text, because a sample had no value. */
    UNSEEN,
    /** Text, because only the user can say what the values mean. */
    AMBIGUOUS,
    OPTION,
    DESTINATION
  }

  String name() {
    return field.getName();
  }

  static TypedColumn ambiguous(String name) {
    return new TypedColumn(ColumnType.TEXT.field(name, true), Origin.AMBIGUOUS, Notation.PLAIN);
  }

  boolean isGuessed() {
    return basis() != CellParser.Basis.CHOSEN;
  }

  CellParser parser(Conventions conventions) {
    return new CellParser(field, basis(), notation, conventions);
  }

  /** Returns a cell's value, or its text if the column cannot hold it. */
  @Nullable Object value(Row row, int cell, Conventions conventions) {
    CellParser parser = parser(conventions);
    return ColumnBuilder.valueOf(
        field, out -> parser.repeat(out, parser.take(row, cell) ? 1 : 0), () -> row.text(cell));
  }

  /** Explains a cell that the column cannot hold. */
  OutfallException misfit(Row row, int cell) {
    String chosen =
        switch (origin) {
          case INFERRED, SAMPLED, UNSEEN, AMBIGUOUS -> "its first rows made it ";
          case OPTION -> "the option types makes it ";
          case DESTINATION -> "in the destination it is ";
        };
    return new OutfallException(
            ErrorCode.BAD_ROW,
            "line %d holds %s in column %s, but %s%s"
                .formatted(
                    row.line(),
                    Row.show(row.text(cell)),
                    Row.show(name()),
                    chosen,
                    TypeNames.of(field)))
        .hint(
            "Mend the value, or set a type that holds it, as in the option types=%s:%s."
                .formatted(name(), TypeNames.of(wider(row, cell))));
  }

  static ColumnType typeOf(Row row, int cell) {
    ColumnProfile alone = new ColumnProfile(Conventions.USUAL);
    alone.add(row, cell, "");
    return alone.notation() == Notation.PLAIN ? alone.type() : ColumnType.TEXT;
  }

  private CellParser.Basis basis() {
    return switch (origin) {
      case INFERRED -> CellParser.Basis.INFERRED;
      case SAMPLED -> CellParser.Basis.SAMPLED;
      case UNSEEN -> CellParser.Basis.UNSEEN;
      case AMBIGUOUS, OPTION, DESTINATION -> CellParser.Basis.CHOSEN;
    };
  }

  private ColumnType wider(Row row, int cell) {
    if (isNumeric(ColumnType.of(field)) && isNumeric(typeOf(row, cell))) {
      return ColumnType.NUMBER;
    }
    boolean csv = row.kind(cell) == Row.Kind.BARE || row.kind(cell) == Row.Kind.QUOTED;
    return csv ? ColumnType.TEXT : ColumnType.JSON;
  }

  private static boolean isNumeric(ColumnType type) {
    return switch (type) {
      case INT16, INT32, INT64, FLOAT32, FLOAT64, DECIMAL, NUMBER -> true;
      default -> false;
    };
  }
}
