package dev.outfall.formats.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.formats.text.Block;
import dev.outfall.formats.text.CellParser;
import dev.outfall.formats.text.Pieces;
import dev.outfall.formats.text.Row;
import dev.outfall.formats.text.RowReader;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Reads the header, and then rows that are as wide as it is. */
final class CsvReader implements RowReader {
  private final CsvTokenizer tokenizer;
  private final Row row;
  private final Consumer<String> warnings;
  private final Shape shape;
  private final List<String> names;
  private final byte[][] headerCells;
  private final PlainRows plain;
  private final boolean takesPlain;
  private boolean rowInHand;
  private boolean atStart;
  private boolean sawEmptyRow;
  private boolean sawHeaderAgain;

  /** What the first row settles for all others. */
  private record Shape(
      List<String> names, List<String> header, long line, boolean trim, boolean keepEmptyRows) {}

  private CsvReader(CsvTokenizer tokenizer, Shape shape, Consumer<String> warnings) {
    this.tokenizer = tokenizer;
    this.shape = shape;
    this.warnings = warnings;
    row = tokenizer.row();
    names = shape.names;
    headerCells = shape.header.stream().map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
    byte[] firstName = headerCells.length > 0 ? headerCells[0] : new byte[0];
    plain = new PlainRows(tokenizer.delimiter(), tokenizer.quote(), firstName);
    takesPlain = plain.applies() && !shape.trim;
  }

  static CsvReader open(CsvTokenizer tokenizer, CsvSettings settings, Consumer<String> warnings)
      throws IOException {
    Row row = tokenizer.row();
    boolean found = tokenizer.next();
    while (found && (isBlankLine(row) || (settings.header() && isAllNull(row)))) {
      found = tokenizer.next();
    }
    boolean header = found && settings.header();
    boolean trim = settings.trim().orElse(header && Header.isPadded(row));
    if (settings.trim().isEmpty() && header) {
      Header.reportSpaces(row, trim, warnings);
    }
    Shape shape =
        new Shape(
            header ? Header.names(row, warnings) : Header.numbered(row.width()),
            IntStream.range(0, header ? row.width() : 0).mapToObj(row::text).toList(),
            row.line(),
            trim,
            settings.keepEmptyRows());
    CsvReader reader = new CsvReader(tokenizer, shape, warnings);
    reader.rowInHand = found && !header;
    reader.atStart = true;
    return reader;
  }

  static boolean isBlankLine(Row row) {
    return row.width() == 1 && row.kind(0) != Row.Kind.QUOTED && row.isBlank(0);
  }

  @Override
  public boolean next() throws IOException {
    while (rowInHand || tokenizer.next()) {
      rowInHand = false;
      OutfallException fault = tokenizer.fault();
      if (fault != null) {
        return giveUp(fault);
      }
      // With one column a blank line is a row: it is how databases write NULL.
      if (row.width() == names.size()) {
        atStart = false;
        tokenizer.unescape();
        noteHeaderAgain();
        if (shape.trim) {
          row.trim();
        }
        if (!isAllNull(row) || keepsEmptyRow()) {
          return true;
        }
      } else if (!isBlankLine(row)) {
        return giveUp(ragged());
      }
    }
    return false;
  }

  private boolean giveUp(OutfallException fault) {
    if (!tokenizer.isTolerant()) {
      throw fault;
    }
    row.giveUp(tokenizer.raw(), fault);
    return true;
  }

  @Override
  public void readPlain(CellParser[] cells, Block block) {
    if (takesPlain && !rowInHand) {
      tokenizer.readPlain(plain, cells, block);
    }
  }

  @Override
  public Optional<Pieces> rest() throws IOException {
    if (rowInHand) {
      return Optional.empty();
    }
    RowEnds ends = new RowEnds(tokenizer.delimiter(), tokenizer.quote());
    return Optional.of(
        tokenizer.rest(
            new Pieces.Syntax() {
              @Override
              public Pieces.Cut cut(byte[] bytes, int length) {
                return ends.last(bytes, length);
              }

              @Override
              public RowReader read(InputStream in, long line, Consumer<String> later) {
                CsvTokenizer piece = new CsvTokenizer(in, ends.delimiter(), ends.quote(), line);
                if (tokenizer.isTolerant()) {
                  piece.tolerate();
                }
                return new CsvReader(piece, shape, later);
              }
            }));
  }

  @Override
  public Row row() {
    return row;
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public boolean suggestsDecimalCommas() {
    return tokenizer.delimiter() == ';';
  }

  private boolean keepsEmptyRow() {
    if (shape.keepEmptyRows && !sawEmptyRow) {
      sawEmptyRow = true;
      warnings.accept(
          "line %d is empty. Such lines are read as rows of NULLs, unless the option empty-rows is skip."
              .formatted(row.line()));
    }
    return shape.keepEmptyRows;
  }

  private void noteHeaderAgain() {
    if (!sawHeaderAgain && isHeaderAgain()) {
      sawHeaderAgain = true;
      warnings.accept("line " + row.line() + " repeats the header, and is read as a row.");
    }
  }

  private static boolean isAllNull(Row row) {
    int cell = 0;
    while (cell < row.width() && row.kind(cell) == Row.Kind.NULL) {
      cell++;
    }
    return cell == row.width();
  }

  private boolean isHeaderAgain() {
    int cell = 0;
    while (cell < headerCells.length && row.holds(cell, headerCells[cell])) {
      cell++;
    }
    return cell == row.width();
  }

  private OutfallException ragged() {
    String hint =
        row.width() > names.size()
            ? "Put quotes around a field that holds the delimiter, or set the option delimiter."
            : "Give each row all of its fields, and put quotes around one that holds a line break.";
    if (row.width() > names.size() && (atStart || names.size() == 1)) {
      hint +=
          " If this line is the header, pass over the title with the option skip-lines=%d."
              .formatted(row.line() - 1);
    }
    return new OutfallException(
            ErrorCode.BAD_ROW,
            "line %d has %d field%s, but the %s on line %d has %d"
                .formatted(
                    row.line(),
                    row.width(),
                    row.width() == 1 ? "" : "s",
                    headerCells.length > 0 ? "header" : "row",
                    shape.line,
                    names.size()))
        .hint(hint);
  }
}
