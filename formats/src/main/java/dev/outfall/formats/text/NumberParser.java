package dev.outfall.formats.text;

/** Reads numbers of any size, digit for digit. */
final class NumberParser implements ValueParser {
  private final Numeral number = new Numeral();
  private final TextParser asWritten = new TextParser();
  private final boolean declared;
  private Numeral.Form form = Numeral.Form.NONE;

  NumberParser(boolean declared) {
    this.declared = declared;
  }

  @Override
  public boolean parse(Row.Kind kind, byte[] bytes, int start, int end) {
    form = number.parse(bytes, start, end);
    return switch (form) {
      case NONE -> false;
      case NAN, INFINITY -> true;
      case INTEGER, FRACTION ->
          (declared || !number.isPadded()) && asWritten.parse(kind, bytes, start, end);
    };
  }

  @Override
  public void write(Values out) {
    if (form == Numeral.Form.NAN) {
      out.putAscii("NaN");
    } else if (form == Numeral.Form.INFINITY) {
      out.putAscii(number.isNegative() ? "-Infinity" : "Infinity");
    } else if (number.isPlain()) {
      asWritten.write(out);
    } else {
      out.putAscii(number.exact().toPlainString());
    }
  }
}
