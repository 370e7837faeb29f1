package dev.outfall.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.PyArrow;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WorkbookTest extends Loading {
  private static final String SPACE =
      " xmlns=\"http://schemas.openxmlformats.org/spreadsheetml/2006/main\"";

  /** Runs Python in which {@code book} is a workbook and {@code s} its first sheet. */
  private Path book(String name, String script) {
    Path path = file(name, "");
    PyArrow.run(
        "import openpyxl\nfrom datetime import *\nbook = openpyxl.Workbook(); s = book.active\n"
            + script
            + "\nbook.save(sys.argv[1])",
        path);
    return path;
  }

  private Path sheet(String rows) {
    return book("t.xlsx", "for row in " + rows + ": s.append(row)");
  }

  /** Makes a workbook of rows as Excel stores them. */
  private Path raw(String rows, String strings) {
    Path path = sheet("[]");
    PyArrow.run(
        """
        import zipfile
        with zipfile.ZipFile(sys.argv[1]) as z: parts = {name: z.read(name) for name in z.namelist()}
        parts['xl/worksheets/sheet1.xml'], parts['xl/sharedStrings.xml'] = sys.argv[2:]
        strings = b'<Override PartName="/xl/sharedStrings.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/>'
        parts['[Content_Types].xml'] = parts['[Content_Types].xml'].replace(b'<Override', strings + b'<Override', 1)
        with zipfile.ZipFile(sys.argv[1], 'w') as z:
          for name, content in parts.items(): z.writestr(name, content)
        """,
        path,
        "<worksheet"
            + SPACE
            + "><sheetData><row><c t=\"inlineStr\"><is><t>v</t></is></c></row>"
            + rows
            + "</sheetData></worksheet>",
        "<sst" + SPACE + ">" + strings + "</sst>");
    return path;
  }

  @ParameterizedTest
  @ValueSource(strings = {"WINDOWS_EPOCH", "MAC_EPOCH"})
  void cellsKeepTheirTypesInBothDateSystems(String epoch) {
    Loaded loaded =
        load(
            book(
                "t.xlsx",
                """
                book.epoch = openpyxl.utils.datetime.%s
                s.append(['code', 'n', 'x', 'ok', 'day', 'at', 'time', 'long'])
                s.append(['007', 1, 1.1, True, date(2024, 2, 29), date(2024, 1, 1), time(23, 59, 58), timedelta(hours=36)])
                s.append(['12', -2, 1e-7, False, date(1904, 6, 1), datetime(2024, 1, 1, 3, 4, 5, 678000), time(0), None])
                """
                    .formatted(epoch)));

    assertThat(loaded.types())
        .containsExactly(
            "text", "int64", "float64", "boolean", "date", "timestamp", "time", "text");
    assertThat(loaded.rows())
        .map(String::valueOf)
        .containsExactly(
            "[007, 1, 1.1, true, 2024-02-29, 2024-01-01T00:00, 23:59:58, 36:00:00]",
            "[12, -2, 1.0E-7, false, 1904-06-01, 2024-01-01T03:04:05.678, 00:00, null]");
  }

  @Test
  void theDaysAroundTheFalseLeapDayAreRightAndThatDayIsABadRow() {
    String days =
        "s.append(['d'])\nfor n in %s: s.append([n]); s.cell(s.max_row, 1).number_format = 'd-mmm-yy'";

    assertThat(load(book("t.xlsx", days.formatted("[1, 59, 61]"))).column(0))
        .map(String::valueOf)
        .containsExactly("1900-01-01", "1900-02-28", "1900-03-01");
    assertThat(refusal(() -> load(book("t.xlsx", days.formatted("[60]")))))
        .contains("cell A2", "is none");
  }

  @Test
  void aNumberWhoseFormatHasLettersIsNoDate() {
    String script =
        "s.append(['n'])\nfor f in ['0.0 \"days\"', '[Red]0', '0\\\\h', '0.00E+00', '[$USD] #,##0', '0%', '#,##0.00 USD']:"
            + " s.append([5]); s.cell(s.max_row, 1).number_format = f";

    assertThat(load(book("t.xlsx", script)).column(0)).hasSize(7).containsOnly(5L);
  }

  @Test
  void theFormatsOfConditionalFormattingAreNotThoseOfTheCells() {
    String script =
        """
        from openpyxl.styles.differential import DifferentialStyle
        from openpyxl.styles.numbers import NumberFormat
        s.append(['day', 'n', 'plain']); s.append([date(2024, 2, 29), 45000, 7])
        s['B2'].number_format = '0.0'; s['C2'].font = openpyxl.styles.Font(bold=True)
        for id, code in [(164, '0.00'), (165, 'dd/mm/yy'), (0, 'dd/mm/yy')]:
          style = DifferentialStyle(numFmt=NumberFormat(id, code))
          s.conditional_formatting.add('Z1', openpyxl.formatting.Rule('expression', dxf=style, formula=['1']))
        """;

    assertThat(load(book("t.xlsx", script)).rows())
        .map(String::valueOf)
        .containsExactly("[2024-02-29, 45000, 7]");
  }

  @Test
  void formulasGiveTheirStoredValuesAndStringsTheirText() {
    assertThat(load(raw("<row><c><f>1+0.1</f><v>1.1000000000000001</v></c></row>", "")).column(0))
        .containsExactly(1.1);
    Path path =
        raw(
            """
            <row><c t="s"><v>0</v></c></row><row><c t="s"><v>1</v></c></row>
            <row><c t="str"><f>A1</f><v>007</v></c></row>""",
            """
            <si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウ</t></rPh></si><si><t>a_x000D_b_x005F_x0041_</t></si>""");
    assertThat(load(path).column(0)).containsExactly("東京", "a\rb_x0041_", "007");
  }

  @Test
  void anErrorAndAFormulaWithoutAValueAreBadRows() {
    assertThat(refusal(() -> load(raw("<row><c t=\"e\"><f>1/0</f><v>#DIV/0!</v></c></row>", ""))))
        .contains("sheet Sheet", "cell A2", "#DIV/0!");
    assertThat(refusal(() -> load(sheet("[['n'], ['=1+1']]")))).contains("cell A2", "never stored");
    Path path = sheet("[['k', 'n'], ['a', 1], ['b', '#N/A'], ['c', 3]]");

    Loaded loaded = run(from(path).deadLetter(folder + "/bad.ndjson"), new MemorySink());

    assertThat(loaded.column(1)).containsExactly(1L, 3L);
    assertThat(folder.resolve("bad.ndjson")).content().contains("cell B3", "#N/A").hasLineCount(1);
    assertThat(load(path, "null=#N/A").column(1)).containsExactly(1L, null, 3L);
  }

  @Test
  void aTitleAndEmptyRowsAndColumnsAreNoData() {
    Path path =
        sheet(
            "[[], [None, 'Sales'], [], [None, 'k', None, 'n'], [None, 'a', None, 1], [], [None, 'b', None, 2], [None, 'Total', None, 3]]");

    assertThat(load(path).warnings())
        .contains("line 4 is taken as the header", "line 8", "skip-footer=1");
    for (String option : List.of("skip-footer=1", "range=B4:D7")) {
      assertThat(load(path, option).names()).containsExactly("k", "n");
      assertThat(load(path, option).rows()).containsExactly(row("a", 1L), row("b", 2L));
    }
    assertThat(load(path, "range=D5:D", "header=false").column(0)).containsExactly(1L, 2L, 3L);
    assertThat(load(path, "range=B4:B7", "empty-rows=keep").column(0))
        .containsExactly("a", null, "b");
    assertThat(refusal(() -> load(path, "range=D4:B7"))).contains("B3:F100");
    assertThat(refusal(() -> load(path, "delimiter=;"))).contains("would do nothing");
  }

  @Test
  void textAmongNumbersMakesTheColumnTextUnlessATypeIsChosen() {
    Path path = sheet("[['n'], [1], ['007'], [2.5]]");

    assertThat(load(path).column(0)).containsExactly("1", "007", "2.5");
    assertThat(load(path).warnings()).contains("line 3", "\"007\"");
    assertThat(load(path, "types=n:float64").column(0)).containsExactly(1.0, 7.0, 2.5);
  }

  @Test
  void eachSheetThatHoldsAnythingIsATable() {
    String script =
        "s.title = 'a'; s.append(['n']); s.append([%d]); book.create_sheet('empty'); book.create_sheet('b').append(['m'])";
    Path path = book("in/1.xlsx", script.formatted(1));
    book("in/2.xlsx", script.formatted(2));
    file("in/~$1.xlsx", "lock");
    book("mixed/sales.xlsx", script.formatted(3));
    file("mixed/c.csv", "n\n1\n");

    assertThat(from(path).discover())
        .map(t -> t.resource().name().toString())
        .containsExactly("a", "b");
    assertThat(run(from(folder + "/in/*.xlsx").table("a"), new MemorySink()).column(0))
        .containsExactly(1L, 2L);
    assertThat(from(folder + "/mixed/").discover())
        .map(t -> t.resource().name().toString())
        .containsExactly("c", "sales_a", "sales_b");
    Pipeline poll =
        from(folder + "/in/*.xlsx", "settle-time=1ms")
            .to("sqlite:" + folder + "/out.db")
            .read(ReadMode.INCREMENTAL);
    assertThat(poll.run().rowsWritten()).isEqualTo(2);
    book("in/3.xlsx", script.formatted(3));
    assertThat(poll.run().rowsWritten()).isEqualTo(1);
  }

  @Test
  void aSheetInAFolderKeepsItsTableWhenAnotherIsAdded() {
    String one = "s.title = 'a'; s.append(['n']); s.append([1])";
    book("in/sales.xlsx", one);
    assertThat(from(folder + "/in/").discover())
        .map(t -> t.resource().name().toString())
        .containsExactly("sales_a");

    book("in/sales.xlsx", one + "; book.create_sheet('b').append(['m'])");

    assertThat(from(folder + "/in/").discover())
        .map(t -> t.resource().name().toString())
        .containsExactly("sales_a", "sales_b");
  }

  @Test
  void whatIsNoReadableWorkbookIsRefusedByName() {
    byte[] old = "\320\317\021\340\241\261\032\341".getBytes(ISO_8859_1);

    assertThat(refusal(() -> load(file("t.xls", old)))).contains("t.xls", "old .xls");
    assertThat(refusal(() -> load(file("t.xlsx", old)))).contains("t.xlsx", "encrypted");
    assertThat(refusal(() -> load(file("t.xlsx", "a,b\n")))).contains("format=csv");
    assertThat(refusal(() -> load(raw("<row><c t=\"d\"><v>2024-01-01</v></c></row>", ""))))
        .contains("ISO 8601");
    assertThat(refusal(() -> load(raw("<row><c r=\"ZZZZZZ2\"/></row>", "")))).contains("no sound");
    assertThat(refusal(() -> load(raw("<row><c t=\"s\"><v>9</v></c></row>", ""))))
        .contains("no sound");
    String filled =
        """
        <row><c><f t="shared" ref="A2:A3" si="0">DAYS360(B2,C2)</f><v>1</v></c></row>
        <row><c><f t="shared" si="0"/><v>2</v></c></row>""";
    assertThat(refusal(() -> load(raw(filled, "")))).contains("paste them as values");
    assertThat(refusal(() -> piped("PK", "format=xlsx"))).contains("a pipe");
  }
}
