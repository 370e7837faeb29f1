package dev.outfall.formats.text;

/** Reads true and false, and for a declared column their usual stand-ins. */
final class BooleanParser implements ValueParser {
  private static final Words YES = Words.anyCase("true", "t", "yes", "y", "1");
  private static final Words NO = Words.anyCase("false", "f", "no", "n", "0");

  private final Words yes;
  private final Words no;
  private boolean value;

  BooleanParser(boolean declared) {
    yes = declared ? YES : Words.TRUE;
    no = declared ? NO : Words.FALSE;
  }

  @Override
  public boolean parse(Row.Kind kind, byte[] bytes, int start, int end) {
    value = yes.match(bytes, start, end);
    return value || no.match(bytes, start, end);
  }

  @Override
  public void write(Values out) {
    out.putLong(value ? 1 : 0);
  }
}
