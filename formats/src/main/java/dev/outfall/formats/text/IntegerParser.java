package dev.outfall.formats.text;

import dev.outfall.api.ColumnType;

/** Reads whole numbers of any width. */
final class IntegerParser implements ValueParser {
  private final Numeral number = new Numeral();
  private final int spareBits;
  private final boolean declared;
  private final boolean takesFractions;
  private long value;

  IntegerParser(ColumnType type, CellParser.Basis basis) {
    spareBits = Long.SIZE - type.width() * Byte.SIZE;
    declared = basis == CellParser.Basis.CHOSEN;
    takesFractions = basis != CellParser.Basis.SAMPLED;
  }

  @Override
  public boolean parse(Row.Kind kind, byte[] bytes, int start, int end) {
    Numeral.Form form = number.parse(bytes, start, end);
    boolean finite =
        form == Numeral.Form.INTEGER || (takesFractions && form == Numeral.Form.FRACTION);
    if (!finite || !number.isLong() || (number.isPadded() && !declared)) {
      return false;
    }
    value = number.unscaled(0);
    return (value << spareBits) >> spareBits == value;
  }

  @Override
  public void write(Values out) {
    out.putLong(value);
  }
}
